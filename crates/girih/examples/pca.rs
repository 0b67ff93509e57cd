//! Finds the principal components of a file of any size within 256 MB, and saves each row's scores.
//!
//! `cargo run --release --example pca -- data.csv 10 scores.npy`

use std::error::Error;
use std::process::ExitCode;

use girih::Options;
use girih::ml::Pca;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, count, output] = &arguments[..] else {
        eprintln!("usage: pca INPUT COMPONENTS OUTPUT");
        return ExitCode::from(2);
    };
    if let Err(error) = Options::new().memory(256_000_000).scope(|| analyse(input, count, output)) {
        eprintln!("pca: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn analyse(input: &str, count: &str, output: &str) -> Result<(), Box<dyn Error>> {
    let data = girih::open(input)?;
    let model = Pca::new(count.parse::<usize>()?).fit(&data)?;
    for (position, share) in model.explained_variance_ratio().to_vec::<f64>().iter().enumerate() {
        println!("component {}: {:.1}% of the variance", position + 1, 100.0 * share);
    }
    Ok(girih::save(output, &model.transform(&data))?)
}
