//! What each sink and each other node computes.

use girih_ir::{NamedNodes, Plain};
use girih_tile::{DType, Error, Result};

use crate::{array, run, size};

const ADD: &str = "from [%zero] (%a, %b) { %c = add %a, %b yield %c }";

/// Runs `nodes`, in which `%x` is [[3, 1, 2], [1, 5, 0]] and `%v` is [0, 2, 2, 3].
fn evaluate(nodes: &str) -> Result<Vec<Vec<f64>>> {
    let text = format!(
        "parameter %n parameter %d parameter %m parameter %x: int64[%n, %d] parameter %v: int64[%m]
        %zero = constant int64 0 %one = constant int64 1 {}",
        nodes.replace("ADD", ADD)
    );
    run(&text, &[size(2), size(3), size(4), array(&[3i64, 1, 2, 1, 5, 0], &[2, 3]), array(&[0i64, 2, 2, 3], &[4])])
}

/// Feeds the elements `%e` of `%x` to one sink; `%big` tells whether one is more than 1.
fn sink(results: &str, sink: &str) -> Result<Vec<Vec<f64>>> {
    let body = "%e = read %x[%i, %j] %big = less %one, %e";
    evaluate(&format!("{results} = pattern [%n, %d] (%i, %j) {{ {body} {sink} }} yield {results}"))
}

fn check(found: Result<Vec<Vec<f64>>>, expected: &[&[i32]]) {
    let expected: Vec<Vec<_>> = expected.iter().map(|values| values.iter().map(|&v| f64::from(v)).collect()).collect();
    assert_eq!(found, Ok(expected));
}

#[test]
fn writes_and_folds() {
    check(sink("%r, %s", "write %e, %big"), &[&[3, 1, 2, 1, 5, 0], &[1, 0, 1, 0, 1, 0]]);
    check(sink("%r, %s", "fold %e kept [1] ADD fold %e if %big kept [] ADD"), &[&[4, 6, 2], &[10]]);
    check(sink("%r", "fold %e kept [0] from [%zero] (%a, %b) { yield %b }"), &[&[2, 0]]);
}

#[test]
fn keyed_folds() {
    check(sink("%r", "keyed_fold %e key %j size %m kept [0] ADD"), &[&[3, 1, 1, 5, 2, 0, 0, 0]]);
    let error = Error::Index("group key 5 is out of range for size 4".into());
    assert_eq!(sink("%r", "keyed_fold %e key %e size %m kept [] ADD"), Err(error));
}

#[test]
fn appends_scans_and_scatters() {
    check(sink("%r, %s", "append %e, %j if %big size %d leading 2"), &[&[3, 2, 5], &[0, 2, 1]]);
    check(sink("%r", "%later = less %zero, %i append %e if %later size %one leading 1"), &[&[1, 5, 0]]);
    let counting = "%length = add %i, %one %up = pattern [%length] (%k) { %f = add %e, %k write %f }";
    check(sink("%r", &format!("{counting} append %up size %d leading 1")), &[&[3, 1, 2, 1, 5, 0, 2, 6, 1]]);
    check(sink("%r, %s", "scan %e axis 0 ADD scan %e if %big axis 1 ADD"), &[&[3, 1, 2, 4, 6, 2], &[3, 3, 5, 0, 5, 5]]);
    check(sink("%r", "scatter %e into %v[%j]"), &[&[1, 5, 0, 3]]);
    check(
        sink("%r", "scatter %e if %big into %v[%i] combining (%a, %b) { %c = add %a, %b yield %c }"),
        &[&[5, 7, 2, 3]],
    );
}

#[test]
fn segments_are_walked_and_checked() {
    let sums = |limit: &str| {
        evaluate(&format!(
            "%r = pattern [%d] (%row) {{
              %next = add %row, %one %start = read %v[%row] %end = read %v[%next] %length = segment %start, %end, {limit}
              %sum = pattern [%length] (%k) {{ %at = add %start, %k %e = read %x[%zero, %at] fold %e kept [] ADD }}
              write %sum
            }} yield %r"
        ))
    };
    check(sums("%d"), &[&[4, 0, 2]]);
    assert_eq!(sums("%n"), Err(Error::Index("segment 2..3 is out of range for 2 values".into())));
}

#[test]
fn a_loop_swaps_its_arrays_and_a_branch_not_taken_does_not_run() {
    let nodes = "%yes = constant bool true
        %first, %second, %rounds = while %yes from [%v, %v, %zero] (%p: int64[%m], %q: int64[%m], %round) {
          %sum = pattern [%m] (%i) { %a = read %p[%i] %b = read %q[%i] %c = add %a, %b write %c }
          %next = if %yes { %t = add %round, %one yield %t } else { %t = check_index %m, %n yield %t }
          %again = less %next, %d
          yield %again, %sum, %p, %next
        }
        yield %first, %second, %rounds";
    check(evaluate(nodes), &[&[0, 10, 10, 15], &[0, 6, 6, 9], &[3]]);
}

#[test]
fn a_negative_extent_is_empty_and_a_wild_read_is_an_error() {
    check(
        evaluate("%l = negate %n %r, %s = pattern [%l] (%i) { write %i fold %one kept [] ADD } yield %r, %s"),
        &[&[], &[0]],
    );
    let wild = evaluate("%r = pattern [%m] (%i) { %e = read %x[%i, %i] write %e } yield %r");
    assert!(matches!(wild, Err(Error::Internal(_))));
    assert!(matches!(
        run("parameter %n parameter %x: int64[%n]", &[size(2), array(&[1i64], &[1])]),
        Err(Error::Internal(_))
    ));
}

#[test]
fn eigenvectors_rebuild_the_lower_triangle() {
    let matrix = array(&[4.0, 99.0, 99.0, 1.0, -3.0, 99.0, 2.0, 0.5, 0.0], &[3, 3]);
    let text = "parameter %n parameter %x: float64[%n, %n] %values, %vectors = eigh %x yield %values, %vectors";
    let results = girih_ir::interpret(&crate::program(text), &[size(3), matrix], &Plain).unwrap();
    let (values, vectors) = (&results[0], &results[1]);
    let values = values.to_f64_vec();
    let scaled: Vec<_> = vectors.to_f64_vec().iter().enumerate().map(|(at, x)| x * values[at % 3]).collect();
    let rebuilt = Plain.matmul(&array(&scaled, &[3, 3]), &vectors.transposed(), DType::F64).unwrap().to_f64_vec();
    let expected = [4.0, 1.0, 2.0, 1.0, -3.0, 0.5, 2.0, 0.5, 0.0];
    assert!(values.is_sorted() && rebuilt.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-14), "{rebuilt:?}");
}

#[test]
fn sparse_matrices() {
    // `%s` is [[0, 2, 3], [4, 0, 0]], and `%t` is its transpose by rows.
    let text = "parameter %two parameter %three parameter %four
        parameter %so: int32[%three] parameter %si: int64[%three] parameter %sv: float64[%three]
        parameter %to: int64[%four] parameter %ti: int32[%three] parameter %tv: float64[%three]
        parameter %ends: int64[%three]
        %lines = lines %so, %three
        %filled = densify by_columns_plus_column %so, %si, %sv, %tv, %three, %two
        %gram = sparse_matmul by_rows dense float64 %so, %si, %sv, %filled, %two, %two, %three
        %counts = product_counts %so, %si, %to, %ti, %two, %two
        %indices, %values = product_entries int32 %so, %si, %sv, %to, %ti, %tv, %ends, %two, %two
        %uo, %ui, %uv = turn int32 %so, %si, %sv, %four, %three
        yield %lines, %filled, %gram, %counts, %indices, %values, %uo, %ui, %uv";
    let s = [array(&[0i32, 2, 3], &[3]), array(&[2i64, 1, 0], &[3]), array(&[3.0, 2.0, 4.0], &[3])];
    let t = [array(&[0i64, 1, 2, 3], &[4]), array(&[1i32, 0, 0], &[3]), array(&[4.0, 2.0, 3.0], &[3])];
    let arguments = [&[2, 3, 4].map(size)[..], &s, &t, &[array(&[0i64, 1, 2], &[3])]].concat();
    let printed = crate::program(text).to_string();
    check(
        run(&printed, &arguments),
        &[
            &[0, 0, 1],
            &[4, 4, 2, 2, 3, 3],
            &[13, 13, 16, 16],
            &[1, 1],
            &[0, 1],
            &[13, 16],
            &[0, 1, 2, 3],
            &[1, 0, 0],
            &[4, 2, 3],
        ],
    );
}

#[test]
fn whole_values_are_given_as_they_are() {
    let body = "%e = read %v[%one] whole %x, %e";
    check(evaluate(&format!("%y, %z = pattern [%one] (%i) {{ {body} }} yield %y, %z")), &[&[3, 1, 2, 1, 5, 0], &[2]]);
}
