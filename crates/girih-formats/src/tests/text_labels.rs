//! The labels of text tables, and columns that are picked by name.

use super::sparse_support::*;
use super::*;
use crate::{Contents, Data, labels};

/// The row labels, the column labels and the numbers.
fn shown(contents: &Contents) -> String {
    let Data::Dense(source) = &contents.data else { panic!("a table is dense") };
    let [rows, columns] = contents.labels.each_ref().map(|labels| label_rows(labels).unwrap().join("/"));
    format!("{rows} {columns} {:?}", read_all(&**source).unwrap().to_f64_vec())
}

fn picked(content: &str, columns: &[&str]) -> Result<Contents> {
    let columns = Some(columns.iter().map(|&name| name.into()).collect());
    open(&Scratch::new().file("x", content), &OpenOptions { columns, ..OpenOptions::default() })
}

#[test]
fn a_header_and_row_names_are_labels() {
    for (content, expected) in [
        (&b"1,2\n"[..], "  [1.0, 2.0]"),
        (b"Title\n\n a , b\r\n1,2\r\n", " name/a/b [1.0, 2.0]"),
        (b"gene;h\xf6he;b;\n# note\nx;1;2;\n", "gene/x name/h\u{f6}he/b [1.0, 2.0]"),
        (b",0,1\n007,1.5,2.5\n", "name/007 name/0/1 [1.5, 2.5]"),
        (b"a\tb\nx\t1\t2\n", "name/x name/a/b [1.0, 2.0]"),
        (b"1:100\t1:250\n1\t2\n", " name/1:100/1:250 [1.0, 2.0]"),
        (b"x,1,2\n", "name/x  [1.0, 2.0]"),
        (b"id,\"a,\n\"\"b\"\"\"\n\"x\r\ny\",1\nz,2\n", "id/x\r\ny/z name/a,\n\"b\" [1.0, 2.0]"),
        (b"\"2020\",\"7\"\n1,2\n", " name/2020/7 [1.0, 2.0]"),
    ] {
        assert_eq!(shown(&contents_of(content).unwrap()), expected);
    }
    let options = OpenOptions { header: Some(true), ..OpenOptions::default() };
    assert_eq!(shown(&open(&Scratch::new().file("x", "a,b\nkg,m\n1,2\n"), &options).unwrap()), " name/a/b [1.0, 2.0]");
}

#[test]
fn row_names_can_be_stated() {
    let stated = |content: &str, row_names, columns: &[&str]| {
        let columns = Some(columns.iter().map(|&name| name.into()).collect()).filter(|_| !columns.is_empty());
        open(&Scratch::new().file("x", content), &OpenOptions { row_names, columns, ..OpenOptions::default() })
    };
    let codes = "code,a\n001,1\n002,2\nA03,3\n";
    check_fault(
        stated(codes, None, &[]),
        "\"A03\" is not a number; if this column names the rows, set the `row_names`",
    );
    for (content, row_names, columns, expected) in [
        (codes, true, &[][..], "code/001/002/A03 name/a [1.0, 2.0, 3.0]"),
        (codes, true, &["a"], "code/001/002/A03 name/a [1.0, 2.0, 3.0]"),
        ("17,5\n12,6\n", true, &[], "name/17/12  [5.0, 6.0]"),
        ("a,b\n17,5,6\n", true, &[], "name/17 name/a/b [5.0, 6.0]"),
        ("a,b\n17,5,6\n", true, &["b"], "name/17 name/b [6.0]"),
        ("dose,a\n1.5kg,1\n2.5kg,2\n", true, &[], "dose/1.5kg/2.5kg name/a [1.0, 2.0]"),
        ("A03,0,1\n001,3,4\n", true, &[], "name/A03/001  [0.0, 1.0, 3.0, 4.0]"),
        ("A03,NA\n001,3\nNA,5\n", true, &[], "name/A03/001/NA  [NaN, 3.0, 5.0]"),
        ("0,2020,2021\n7,1.5,2.5\n", true, &[], "0/7 name/2020/2021 [1.5, 2.5]"),
        (",10,20\n101,3.5,4.5\n", true, &[], "name/101 name/10/20 [3.5, 4.5]"),
        ("id;a\n1.1;1,5\n1.2;3\n", true, &[], "id/1.1/1.2 name/a [1.5, 3.0]"),
        (",a\n0,5\n1,6\n", false, &[], " name//a [0.0, 5.0, 1.0, 6.0]"),
        ("id,a\nx,5\n", false, &["a"], " name/a [5.0]"),
    ] {
        assert_eq!(shown(&stated(content, Some(row_names), columns).unwrap()), expected);
    }
    check_fault(stated("a\n1\n2\n", Some(true), &[]), "leaves no column");
    check_fault(stated("id,a\n", Some(true), &[]), "no row of numbers");
    check_fault(stated("1,\n2,\n", Some(true), &[]), "leaves no column");
    check_fault(stated("id;a\n1.1;1.234\n1.2;987\n", Some(true), &[]), "is ambiguous");
    assert!(stated("id,a\nx,5\n", Some(false), &[]).unwrap_err().to_string().ends_with("the `columns` option"));
    check_fault(stated("a,b\nx,5,6\n", Some(false), &[]), "the header has 2 fields");
    check_fault(stated("a,b\nx,5,6\n", Some(false), &["b"]), "the header has 2 fields");
    assert!(stated(codes, Some(true), &["code"]).unwrap_err().to_string().contains("picks the first column"));
}

#[test]
fn a_quoted_label_may_hold_control_characters() {
    let contents = contents_of(b"id,\"a\x01\"\n\"x\0\"\"\x02\",1\n").unwrap();
    assert_eq!(shown(&contents), "id/x\0\"\x02 name/a\x01 [1.0]");
    check_refused(b"\"id\",a\nx\0,1\n", "binary file");
    check_refused(b"id,a\n5\" nail,1\nx\x01,2\n", "binary file");
    assert_eq!(shown(&contents_of(b"# 5\" nails\nid,a\n\"x\x01\",2\n").unwrap()), "id/x\x01 name/a [2.0]");
}

#[test]
fn columns_are_picked_from_among_text() {
    for (content, expected) in [
        (
            "Survey, 2025\nid,b,note,a\nx,1,\"one,\n2\",2\ny,3,a b c,NA\n",
            "id/x/y name/a/b/a [2.0, 1.0, 2.0, NaN, 3.0, NaN]",
        ),
        ("n;a;price;b\n7;1,5;1.234.5;2\n", " name/a/b/a [1.5, 2.0, 1.5]"),
        ("\"a\" \"kind\" \"b\"\n\"1\" 5 \"x y\" 6\n", "name/1 name/a/b/a [5.0, 6.0, 5.0]"),
        ("a,b,c\n", " name/a/b/a []"),
    ] {
        assert_eq!(shown(&picked(content, &["a", "b", "a"]).unwrap()), expected);
    }
    let absent = picked("net weight,b\n1,2\n", &["c"]).unwrap_err().to_string();
    assert!(absent.ends_with("no column named \"c\"; the header has \"net weight\", \"b\""), "{absent}");
    check_fault(picked("a,a\n1,2\n", &["a"]), "2 columns are named \"a\"");
    check_fault(picked("a,b\n1,x\n", &["b"]), "line 2, column 2: \"x\" is not a number");
    check_fault(picked("a,b,c\n1,2,x\n3,4\n", &["a"]), "line 3, column 3: this row has 2 fields");
    check_fault(picked("a,b\n1,2,3\n", &["a"]), "the header has 2 fields");
    check_fault(picked("a,b\nx,1\n#7,2\n", &["b"]), "could be a comment");
}

#[test]
fn mutated_tables_with_picked_columns_are_read_or_refused() {
    let random = &mut fastrand::Rng::with_seed(8);
    for _ in 0..2000 {
        let content = mutate(random, b"id,a,note,b\nx,1.5,\"p,q\",2\ny,,r,4\n", b"01.,,;\t \"\"#\n\n\rab\x1a");
        let opened = picked(str::from_utf8(&content).unwrap(), &["b", "a"]);
        match opened.and_then(|contents| entries(&contents.data).and(label_rows(&contents.labels[0]))) {
            Ok(_) | Err(Error::Value(_)) => {}
            Err(Error::Format { message, .. }) if !message.contains("was changed") => {}
            Err(error) => panic!("{}: {error}", content.escape_ascii()),
        }
    }
}

fn save_labelled(path: &Path, array: &Tile, labels: crate::AxisLabels) {
    let mut sink = create(path, &Output { labels, ..Output::dense(array.dtype(), &array.shape()) }).unwrap();
    for rows in array.region()[0].chunks(2) {
        write(&mut *sink, array, array.region().with(0, rows)).unwrap();
    }
    sink.flush(&Cancellation::default()).unwrap();
    sink.commit().unwrap();
}

#[test]
fn labels_stay_text_in_a_spreadsheet() {
    let scratch = Scratch::new();
    let names = ["=1+1", "@a", "-x", "007", "2310009E13", "123456789012", "-1", "12", "'tis", "a\"b"];
    let array = Tile::from_vec(vec![0u8; 10], &[1, 10]).unwrap();
    let labels = [Some(labels::from_names("gene", ["TP53"])), Some(labels::from_names("", names))];
    save_labelled(&scratch.path("x.csv"), &array, labels);
    let header = r#""gene","'=1+1","'@a","'-x","'007","'2310009E13","'123456789012","-1","12","'tis","a""b""#;
    assert_eq!(
        std::fs::read_to_string(scratch.path("x.csv")).unwrap(),
        format!("{header}\n\"TP53\"{}\n", ",0".repeat(10))
    );
}

#[test]
fn names_like_dates_are_guarded() {
    let scratch = Scratch::new();
    let names = ["SEPT2", "March1", "1-2", "1/2", "2-Sep", "TRUE", "MARK1", "2020-01-31", "DECR1"];
    let labels = [None, Some(labels::from_names("", names))];
    save_labelled(&scratch.path("x.csv"), &Tile::from_vec(vec![0u8; 9], &[1, 9]).unwrap(), labels);
    let header = r#""'SEPT2","'March1","'1-2","'1/2","'2-Sep","'TRUE","MARK1","2020-01-31","DECR1""#;
    assert_eq!(std::fs::read_to_string(scratch.path("x.csv")).unwrap().lines().next(), Some(header));
}

#[test]
fn any_labels_come_back() {
    const PIECES: [&str; 24] = [
        "a", "gene", "0", "1", "2020", "1.5", "kg", "NA", "Total", "'", "\"", "=", "-", "#", "$", ",", ";", "\t", " ",
        "|", "\n", "\r", ":", "é",
    ];
    let (random, scratch) = (&mut fastrand::Rng::with_seed(7), Scratch::new());
    for _ in 0..1500 {
        let shape = [random.usize(1..4), random.usize(1..4)];
        let names = shape.map(|count| {
            let name = |_| (0..random.usize(..4)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>();
            (0..count).map(name).collect::<Vec<_>>()
        });
        let value = |_| [f64::NAN, 0.0, 2020.0, 1.234, -1e300][random.usize(..5)];
        let array = Tile::from_vec((0..shape[0] * shape[1]).map(value).collect(), &shape).unwrap();
        let absent = random.usize(..4);
        let labels = [0, 1].map(|axis| (axis != absent).then(|| labels::from_names("name", &names[axis])));
        let path = scratch.path(["x.csv", "x.tsv"][random.usize(..2)]);
        save_labelled(&path, &array, labels.clone());
        let text = std::fs::read_to_string(&path).unwrap();
        let contents = open(&path, &OpenOptions::default()).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        let numbers = labels::from_names("name", (0..shape[1]).map(|column| column.to_string()));
        let [rows, columns] =
            [labels[0].clone(), labels[1].clone().or(Some(numbers))].map(|it| label_rows(&it).unwrap().join("/"));
        assert_eq!(shown(&contents), format!("{rows} {columns} {:?}", array.to_f64_vec()), "{text:?}");
    }
}
