//! The binary, as a user runs it.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

struct Sandbox(TempDir);

impl Sandbox {
    /// A folder that holds `x.csv`: two clusters of points that lie nearly on a line.
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("x.csv", "a,b\n0,0\n1,2\n10,20\n11,23\n");
        sandbox
    }

    /// The exit status, and all that was printed.
    fn girih(&self, arguments: &str) -> (i32, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_girih"));
        let done = command.args(arguments.split(' ')).current_dir(&self.0).output().unwrap();
        (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
    }

    #[track_caller]
    fn expect(&self, arguments: &str, status: i32, parts: &[&str]) {
        let (actual, text) = self.girih(arguments);
        assert!(actual == status && parts.iter().all(|part| text.contains(part)), "{arguments}: {actual}\n{text}");
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn numbers(&self, name: &str) -> Vec<f64> {
        girih::open(self.0.path().join(name)).unwrap().compute().unwrap().to_vec()
    }

    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names.into_iter().map(|name| name.into_string().unwrap()).collect()
    }
}

#[test]
fn info_gives_shape_type_density_and_size() {
    Sandbox::new().expect("info x.csv", 0, &["4 x 2", "float64", "0.7500", "64 B in memory", "csv"]);
}

#[test]
fn missing_values_and_skipped_text_are_reported() {
    let sandbox = Sandbox::new();
    sandbox.write("gaps.csv", "Survey\n\nid,a,b\nx,1,2\ny,3,\nz,NA,6\n");
    sandbox.expect("info gaps.csv", 0, &["missing  2 NaN", "skipped  1 title line, a header, a column of row names"]);
    for command in ["pca", "kmeans"] {
        sandbox.expect(&format!("{command} gaps.csv -k 1"), 1, &["gaps.csv: ", "row 2, column 2 is empty or NaN"]);
    }
    sandbox.write("plain.csv", "1,2\n3,4\n");
    assert!(!sandbox.girih("info plain.csv").1.contains("skipped"));
    sandbox.write("codes.csv", "code,a\n001,1\n002,2\nA03,3\n");
    sandbox.expect("info codes.csv", 1, &["set --row-names to true"]);
    sandbox.expect("info codes.csv --row-names true", 0, &["3 x 1", "a column of row names"]);
}

#[test]
fn a_refusal_names_a_limit_under_which_the_whole_command_runs() {
    let sandbox = Sandbox::new();
    let wide = girih::Array::arange(0, 800_000, 1).square().sin().astype(girih::DType::F32).reshape(&[8, -1]);
    girih::save(sandbox.0.path().join("wide.npy"), &wide).unwrap();
    girih::save(sandbox.0.path().join("tall.npy"), &wide.reshape(&[2000, -1])).unwrap();
    let on_files = ["pca", "svd", "kmeans"].map(|name| ["wide", "tall"].map(|file| format!("{name} {file}.npy -k 2")));
    let others = ["kmeans wide.npy -k 3 --n-init 3", "pca x.csv -k 1", "svd x.csv -k 1"];
    for command in on_files.as_flattened().iter().map(String::as_str).chain(others) {
        let command = format!("{command} -o out");
        let (status, refusal) = sandbox.girih(&format!("{command} --memory 1kB"));
        let (_, limit) = refusal.split_once("raise --memory to ").unwrap_or_else(|| panic!("{status}: {refusal}"));
        sandbox.expect(&format!("{command} --memory {}", limit.trim().replace(' ', "")), 0, &["wrote"]);
    }
}

#[test]
fn a_tiny_result_is_not_blamed_for_a_tiny_limit() {
    let sandbox = Sandbox::new();
    let (status, refusal) = sandbox.girih("info x.csv --memory 1");
    assert!(status == 1 && refusal.contains("needs at least") && !refusal.contains("-o"), "{refusal}");
}

#[test]
fn products_are_written_or_summarised() {
    let sandbox = Sandbox::new();
    sandbox.expect("gram x.csv -o g.npy", 0, &["wrote g.npy (float64 2 x 2)"]);
    assert_eq!(sandbox.numbers("g.npy"), [222.0, 455.0, 455.0, 933.0]);
    assert_eq!(sandbox.girih("matmul x.csv g.npy -o p.csv --quiet"), (0, String::new()));
    assert_eq!(sandbox.numbers("p.csv")[2..4], [1132.0, 2321.0]);
    sandbox.expect("gram x.csv --rows", 0, &["float64 4 x 4", "max 650.000", "570.000"]);
}

#[test]
fn pca_and_kmeans_fill_a_folder() {
    let sandbox = Sandbox::new();
    sandbox.expect("pca x.csv -k 0.9 -o out/pca --format csv", 0, &["99.98%", "scores.csv (float64 4 x 1)"]);
    assert_eq!(sandbox.numbers("out/pca/mean.csv"), [5.5, 11.25]);
    sandbox.expect("kmeans x.csv -k 2 -o out", 0, &["inertia 7.50000"]);
    let labels = sandbox.numbers("out/labels.npy");
    assert!(labels[0] == labels[1] && labels[1] != labels[2] && labels[2] == labels[3]);
}

#[test]
fn a_plan_is_explained_without_running_and_a_run_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.expect("gram x.csv -o g.npy --explain", 0, &["symmetric product", "x.csv"]);
    sandbox.expect("pca x.csv -k 1 -o out --explain", 0, &["eigh", "step 3: the scores", "scores"]);
    sandbox.expect("kmeans x.csv -k 2 -o out --explain", 0, &["one start of 1,", "step 2: the labels", "the files"]);
    sandbox.expect("kmeans x.csv -k 2 --n-init 10 --explain", 0, &["one start of 10,"]);
    assert_eq!(sandbox.names(), ["x.csv"]);
    for (name, part) in [("r.json", "\"compute_seconds\""), ("r.html", "<h2>Timeline")] {
        sandbox.expect(&format!("gram x.csv --report {name}"), 0, &[]);
        assert!(fs::read_to_string(sandbox.0.path().join(name)).unwrap().contains(part));
    }
}

#[test]
fn a_failure_names_its_cause_and_leaves_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.csv", "1,2\n3,oops\n");
    sandbox.expect("pca missing.npy -k 1 -o out/deep", 1, &["missing.npy"]);
    sandbox.expect("pca missing.npy -k 1 -o out/deep --resume", 1, &["missing.npy"]);
    sandbox.expect("pca x.csv -k 1 -o bad.csv --resume", 1, &["the results need a folder"]);
    sandbox.expect("pca x.csv -k 1 -o out.csv", 1, &["the results need a folder", "--format"]);
    sandbox.expect("pca x.csv -k 1 -o out.csv.gz", 1, &["end this with a slash"]);
    sandbox.expect("kmeans x.csv -k 1 -o out.h5ad", 1, &["the results need a folder"]);
    sandbox.expect("svd x.csv -k 1 -o deep/out.NPY --resume", 1, &["the results need a folder", "--format"]);
    sandbox.expect("gram bad.csv -o g.npy", 1, &["bad.csv", "line 2", "oops"]);
    sandbox.expect("matmul x.csv x.csv -o g.npy", 1, &["(4, 2)"]);
    sandbox.expect("pca x.csv -k 3 -o out", 1, &["from 1 to 2"]);
    sandbox.expect("gram x.csv -o g.npy --memory 100", 1, &["needs at least", "raise --memory"]);
    sandbox.expect("gram x.csv -o g.xyz", 1, &[".npy"]);
    assert_eq!(sandbox.names(), ["bad.csv", "x.csv"]);
}

#[test]
fn no_command_reads_its_earlier_output_as_a_shard() {
    for command in ["pairs x.csv --top-k 1 --against data -o data/pairs.csv", "svd data -k 1 -o data --format csv"] {
        let sandbox = Sandbox::new();
        fs::create_dir(sandbox.0.path().join("data")).unwrap();
        sandbox.write("data/part.csv", "a,b\n1,0\n1,2\n5,3\n");
        sandbox.expect(command, 0, &["wrote"]);
        sandbox.expect(command, 1, &["would be read as a shard"]);
    }
}

#[test]
fn devices_are_listed_whatever_there_is() {
    let sandbox = Sandbox::new();
    sandbox.expect("devices", 0, &["cpu ", " core", "\nopencl", "\ncuda"]);
    sandbox.expect("devices --json", 0, &["\"name\": \"cpu\"", "\"absent\": {"]);
}

#[test]
fn wrong_usage_has_a_status_of_its_own() {
    let sandbox = Sandbox::new();
    for arguments in ["pca x.csv", "pca x.csv -k 0", "gram x.csv --memory lots", "gram x.csv --report r.txt", "fly"] {
        sandbox.expect(arguments, 2, &["error"]);
    }
    sandbox.expect("gram x.csv --device cpu+abacus", 2, &["abacus", "opencl:N"]);
    sandbox.expect("gram x.csv --device-memory lots", 2, &["a size"]);
    sandbox.expect("--help", 0, &["kmeans"]);
}

#[test]
fn spark_submit_hands_over_to_a_python_that_has_the_package() {
    let sandbox = Sandbox::new();
    let submit = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_girih"));
        command.args(["spark-submit", "--help", "a b"]).env_clear().env("PATH", sandbox.0.path());
        let done = command.env("PYSPARK_PYTHON", sandbox.0.path().join("chosen")).output().unwrap();
        (done.status.code().unwrap(), String::from_utf8([done.stdout, done.stderr].concat()).unwrap())
    };
    let (status, text) = submit();
    assert!(status == 1 && text.contains("girih[spark]") && text.contains("chosen, python3"), "{text}");

    std::os::unix::fs::symlink("/bin/false", sandbox.0.path().join("chosen")).unwrap();
    std::os::unix::fs::symlink("/bin/echo", sandbox.0.path().join("python3")).unwrap();
    assert_eq!(submit(), (0, "-m girih.spark._submit --help a b\n".into()));
    sandbox.expect("--quiet spark-submit app.py", 1, &["must come first"]);
}
