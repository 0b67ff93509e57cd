//! The command's grammar. The doc comments here are its help.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, RangedU64ValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use girih::linalg::{Method, Metric};
use girih::ml::{Components, Missing, Scale};
use girih::{OpenOptions, Options, Result};

use crate::outputs::ReportFile;

/// Linear algebra and learning on files larger than memory.
///
/// An input is a file, or a folder or glob of shards, with one sample in each row. Its format is found by its content:
/// .npy, .npz, CSV, Matrix Market, libsvm, Parquet, Arrow, Zarr, HDF5, netCDF, h5ad or PLINK.
#[derive(Parser)]
#[command(name = "girih", version, arg_required_else_help = true)]
#[command(after_help = "Exit status: 0 for success, 1 for a failure, 2 for wrong usage.")]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print a file's shape, type, density, count of NaN, size and labels
    Info {
        #[command(flatten)]
        input: Input,
    },
    /// Write an array and its labels in another format
    Convert {
        /// A file, a folder, or a glob in quotes
        #[arg(value_name = "IN")]
        input: PathBuf,
        /// Its extension picks the format
        #[arg(value_name = "OUT")]
        output: PathBuf,
    },
    /// Compute the Gram matrix XᵀX, or XXᵀ with --rows
    Gram {
        #[command(flatten)]
        input: Input,
        /// Take the inner products of the rows, not of the columns
        #[arg(long)]
        rows: bool,
        #[command(flatten)]
        output: OutputFile,
    },
    /// Multiply two matrices
    Matmul {
        left: PathBuf,
        right: PathBuf,
        #[command(flatten)]
        output: OutputFile,
    },
    /// Find principal components; writes components, scores, explained_variance and mean
    Pca {
        #[command(flatten)]
        input: Input,
        /// The number of components, or the share of the variance to explain, such as 0.95
        #[arg(short = 'k', long, value_name = "K", value_parser = components)]
        components: Components,
        /// Scale each component's scores to unit variance
        #[arg(long)]
        whiten: bool,
        /// Allow NaN: mean puts its column's mean in its place, and drop_columns leaves its column out
        #[arg(long, value_name = "HOW")]
        missing: Option<Missing>,
        /// Divide each centred column by its std, or by the binomial deviation of allele counts
        #[arg(long, value_name = "BY")]
        scale: Option<Scale>,
        /// Fixes the start of any iteration
        #[arg(long, default_value_t = 0)]
        seed: u64,
        #[command(flatten)]
        output: OutputFolder,
    },
    /// Find the leading singular values and vectors, to a rank or to a tolerance; writes U, S and Vh
    Svd {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        truncation: Truncation,
        #[command(flatten)]
        output: OutputFolder,
    },
    /// Find the most similar pairs of rows; a table gets (row, column, value) for each
    Pairs {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        likeness: Likeness,
        #[command(flatten)]
        output: OutputFile,
    },
    /// Cluster the rows by k-means; writes centers and labels
    Kmeans {
        #[command(flatten)]
        input: Input,
        #[command(flatten)]
        search: Search,
        #[command(flatten)]
        output: OutputFolder,
    },
    /// Tell the parallel pattern of each loop in Python or C source, and what would help it; the source is never run
    Advise {
        /// A .py, .c or .h file
        file: PathBuf,
        /// Print a list with an object for each loop
        #[arg(long)]
        json: bool,
        /// For C: a folder in which to look for headers
        #[arg(short = 'I', long, value_name = "DIR")]
        include: Vec<PathBuf>,
        /// For C: a macro to define
        #[arg(short = 'D', long, value_name = "NAME[=VALUE]")]
        define: Vec<String>,
    },
    /// List the CPU and every OpenCL and CUDA device, with the names that --device takes
    Devices {
        /// Print the list as JSON
        #[arg(long)]
        json: bool,
    },
    /// Time the product kernels and the GPUs, and store the rates by which later runs choose between them
    Tune,
    /// Print a script that completes this command's words in a shell
    Completions { shell: clap_complete::Shell },
    /// Run an unchanged Spark application on Girih's matrices and BLAS; takes the arguments of spark-submit
    SparkSubmit {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

#[derive(Args)]
pub struct Input {
    /// A file, a folder or a glob; several stack by rows in natural order
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
}

#[derive(Args)]
pub struct Search {
    /// The number of clusters
    #[arg(short = 'k', long, value_name = "K", value_parser = positive())]
    pub clusters: usize,
    /// Fixes the random choices
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// The number of starts, of which the best is kept [default: 1]
    #[arg(long, value_name = "N", value_parser = positive())]
    pub n_init: Option<usize>,
    /// The most rounds from each start
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = positive())]
    pub max_iter: usize,
    /// Stop when the centres' squared moves add up to this share of the data's mean variance
    #[arg(long, default_value_t = 1e-4)]
    pub tol: f64,
    /// Find the centres from a random sample of so many rows
    #[arg(long, value_name = "N", value_parser = positive())]
    pub max_samples: Option<usize>,
    /// Compare rows by their cosine
    #[arg(long)]
    pub spherical: bool,
}

#[derive(Args)]
#[group(skip)]
#[command(group = ArgGroup::new("goal").required(true))]
pub struct Truncation {
    /// The number of singular values
    #[arg(short = 'k', long, value_name = "K", value_parser = positive(), group = "goal")]
    pub rank: Option<usize>,
    /// The greatest error, as a share of the matrix's Frobenius norm
    #[arg(long, value_name = "T", value_parser = share, group = "goal")]
    pub tol: Option<f64>,
    /// auto, quic, randomized, gram or direct
    #[arg(long, value_name = "M", default_value_t)]
    pub method: Method,
    /// Fixes the random choices
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Stop after so many passes over the matrix, with the best factors so far
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(2..))]
    pub max_passes: Option<usize>,
}

#[derive(Args)]
#[group(skip)]
#[command(group = ArgGroup::new("kept").required(true).multiple(true))]
pub struct Likeness {
    /// Keep the pairs with at least this value, or with at most this distance
    #[arg(long, value_name = "T", group = "kept", allow_negative_numbers = true)]
    pub threshold: Option<f64>,
    /// Keep each row's best K partners
    #[arg(long, value_name = "K", value_parser = positive(), group = "kept")]
    pub top_k: Option<usize>,
    /// dot, cosine, correlation or euclidean
    #[arg(long, value_name = "M", default_value = "cosine")]
    pub metric: Metric,
    /// Compare with the rows of this file instead
    #[arg(long, value_name = "FILE")]
    pub against: Option<PathBuf>,
    /// Pair only rows that agree in this column of their labels
    #[arg(long, value_name = "NAME")]
    pub groups: Option<String>,
    /// Keep only the pairs whose row comes before their column
    #[arg(long)]
    pub upper: bool,
}

#[derive(Args)]
pub struct OutputFile {
    /// Where to write the result, in the format that its extension names; without it, a summary is printed
    #[arg(short = 'o', long = "output", value_name = "OUT")]
    pub path: Option<PathBuf>,
}

#[derive(Args)]
pub struct OutputFolder {
    /// The folder for the results, made if need be; without it, only a summary is printed
    #[arg(short = 'o', long = "output", value_name = "DIR")]
    pub path: Option<PathBuf>,
    /// The format of the results; all but npy have room for labels
    #[arg(long, value_enum, default_value_t = Format::Npy)]
    pub format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Npy,
    Csv,
    Tsv,
    Parquet,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// The memory limit, such as 512MB or 8GiB [default: half of the machine's]
    #[arg(long, global = true, value_name = "SIZE")]
    memory: Option<OsString>,
    /// The number of threads, which never changes a result [default: the cores available]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<OsString>,
    /// auto, or any of cpu, opencl, cuda, opencl:N and cuda:N joined by + [default: auto]
    #[arg(long, global = true)]
    device: Option<OsString>,
    /// The most to hold on each GPU [default: most of its memory]
    #[arg(long, global = true, value_name = "SIZE")]
    device_memory: Option<OsString>,
    /// Tiles of a product that are at least this dense, from 0 to 1, use the dense kernel [default: a cost model]
    #[arg(long, global = true, value_name = "DENSITY")]
    density_threshold: Option<OsString>,
    /// auto, native (needs a C compiler), quick or interpreter
    #[arg(long, global = true)]
    tier: Option<OsString>,
    /// Whether loops are merged: true or false
    #[arg(long, global = true, value_name = "BOOL")]
    fusion: Option<OsString>,
    /// Whether threads and their tiles stay on one memory node: true or false [default: false]
    #[arg(long, global = true, value_name = "BOOL")]
    numa: Option<OsString>,
    /// The folder for what does not fit in memory [default: a temporary folder on disk]
    #[arg(long, global = true, value_name = "DIR")]
    spill_dir: Option<OsString>,
    /// The folder for compiled kernels [default: the user's cache]
    #[arg(long, global = true, value_name = "DIR")]
    cache_dir: Option<OsString>,
    /// Whether long work shows a bar: true or false [default: at a terminal]
    #[arg(long, global = true, value_name = "BOOL")]
    progress: Option<OsString>,
    /// Print the plan, and run nothing
    #[arg(long, global = true, conflicts_with = "report")]
    pub explain: bool,
    /// Write the run's measurements as .json, or draw them as an .html timeline
    #[arg(long, global = true, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Keep finished work in a checkpoint beside the output, and go on from one if it is there
    #[arg(long, global = true, conflicts_with = "explain")]
    pub resume: bool,
    /// Show no progress, and print nothing about results that are written
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// The data set to take from a file that has several
    #[arg(long, global = true, value_name = "NAME")]
    key: Option<String>,
    /// The columns to take from the first input, a table, with commas between their names
    #[arg(long, global = true, value_name = "NAMES", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// Leave packed values and fill values as they are stored
    #[arg(long, global = true)]
    no_decode: bool,
    /// Whether a text table starts with column names: true or false [default: detected]
    #[arg(long, global = true, value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// Whether a text table's first column names its rows: true or false [default: detected]
    #[arg(long, global = true, value_name = "BOOL", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    row_names: Option<bool>,
    /// The character between a text table's fields, or tab, or space [default: detected]
    #[arg(long, global = true, value_name = "CHAR", value_parser = character)]
    delimiter: Option<char>,
    /// A text table's decimal mark [default: detected]
    #[arg(long, global = true, value_name = "CHAR", value_parser = character)]
    decimal: Option<char>,
}

impl Arguments {
    pub fn report(&self) -> Result<Option<ReportFile>> {
        self.common.report.as_deref().map(ReportFile::prepare).transpose()
    }
}

impl Common {
    pub fn options(&self) -> Result<Options> {
        let given = [
            ("memory", &self.memory),
            ("threads", &self.threads),
            ("device", &self.device),
            ("device_memory", &self.device_memory),
            ("density_threshold", &self.density_threshold),
            ("tier", &self.tier),
            ("fusion", &self.fusion),
            ("numa", &self.numa),
            ("spill_dir", &self.spill_dir),
            ("cache_dir", &self.cache_dir),
            ("progress", &self.progress),
        ];
        let mut options = Options::new();
        for (name, text) in given {
            text.iter().try_for_each(|text| options.set(name, text))?;
        }
        Ok(options)
    }

    pub fn open_options(&self) -> OpenOptions {
        self.columns.iter().fold(self.reading(), OpenOptions::columns)
    }

    /// Without `--columns`, which is for the first input only.
    pub fn reading(&self) -> OpenOptions {
        let options = self.key.iter().fold(OpenOptions::new().decode(!self.no_decode), OpenOptions::key);
        let options = self.header.into_iter().fold(options, OpenOptions::header);
        let options = self.row_names.into_iter().fold(options, OpenOptions::row_names);
        let options = self.delimiter.into_iter().fold(options, OpenOptions::delimiter);
        self.decimal.into_iter().fold(options, OpenOptions::decimal)
    }
}

impl Format {
    pub fn is_table(self) -> bool {
        !matches!(self, Self::Npy)
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Npy => "npy",
            Self::Csv => "csv",
            Self::Tsv => "tsv",
            Self::Parquet => "parquet",
        }
    }
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

fn components(text: &str) -> Result<Components, &'static str> {
    match (text.parse::<usize>(), text.parse::<f64>()) {
        (Ok(count), _) if count > 0 => Ok(Components::Count(count)),
        (_, Ok(share)) if 0.0 < share && share < 1.0 => Ok(Components::VarianceFraction(share)),
        _ => Err("expected a count from 1, or a share between 0 and 1"),
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&share| 0.0 < share && share < 1.0).ok_or("expected a number between 0 and 1")
}

fn character(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        "space" => Ok(' '),
        _ => text.parse().map_err(|_| "expected one character, or tab, or space"),
    }
}
