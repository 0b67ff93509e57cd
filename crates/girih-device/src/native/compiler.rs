//! Finds and runs the system's C compiler.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use girih_tile::{Cancellation, Error, Result, programs};
use sha2::{Digest as _, Sha256};

use crate::disk::{Digest, in_private_folder};

/// None of these lets the compiler change a result: no fused multiply-adds, and no reordered sums.
const FLAGS: &[&str] =
    &["-fwrapv", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-shared", "-fPIC", "-pipe", "-w"];
const FLAGS_FOR_THIS_CPU: &[&str] =
    if cfg!(target_arch = "x86_64") { &["-march=native", "-mprefer-vector-width=512"] } else { &["-march=native"] };
/// Loops come vectorised, and one that only copies is too short to be worth a call. Their steps come interleaved,
/// which replacing temporaries would undo.
const FLAGS_FOR_GCC: &[&str] = &["-fno-tree-vectorize", "-fno-tree-loop-distribute-patterns", "-fno-tree-ter"];
/// Some optimisations take time that grows faster than the source.
const LONGEST_FULLY_OPTIMISED: usize = 200_000;
const WAY_OUT: &str = "install gcc or clang, name one in CC, or set the `tier` option to \"quick\"";

pub(super) struct Compiler {
    program: PathBuf,
    /// The words of `$CC` after the first.
    arguments: Vec<OsString>,
    /// Without this, code must run on any CPU that may share the cache.
    cpu: Option<String>,
}

impl Compiler {
    pub fn find() -> Result<Self> {
        Self::find_in(&env::var_os("CC").unwrap_or_default(), &env::var_os("PATH").unwrap_or_default())
    }

    /// What CC says, or else the compiler that was found.
    pub fn name() -> Option<String> {
        let named = env::var_os("CC").unwrap_or_default().to_string_lossy().trim().to_owned();
        if named.is_empty() { Some(Self::find().ok()?.program.display().to_string()) } else { Some(named) }
    }

    fn find_in(named: &OsStr, path: &OsStr) -> Result<Self> {
        let words: Vec<OsString> = match named.to_str() {
            Some(text) if !programs::is_executable(Path::new(text)) => {
                text.split_whitespace().map(Into::into).collect()
            }
            _ => vec![named.into()],
        };
        let (program, arguments) = match words.split_first() {
            Some((name, arguments)) => (programs::find(name, path), arguments.to_vec()),
            None => (["cc", "gcc", "clang"].iter().find_map(|name| programs::find(name.as_ref(), path)), Vec::new()),
        };
        let missing = || match words.first() {
            Some(name) => Error::Device(format!("the C compiler {name:?}, named in CC, was not found: {WAY_OUT}")),
            None => Error::Device(format!("no C compiler was found: {WAY_OUT}")),
        };
        Ok(Self { program: program.ok_or_else(missing)?, arguments, cpu: describe_cpu() })
    }

    /// Names all that decides what [`compile`](Self::compile) gives, without running the compiler.
    pub fn digest(&self, source: &str) -> Digest {
        let file = fs::metadata(&self.program).ok().map(|file| (file.len(), file.mtime(), file.mtime_nsec()));
        let compiler = (&self.program, fs::canonicalize(&self.program).ok(), file, &self.arguments);
        let setting = format!("{:?}\n", (compiler, self.flags(source), env::consts::ARCH, &self.cpu));
        Sha256::new().chain_update(setting).chain_update(source).finalize().into()
    }

    /// The bytes of a shared library, built in the first of `folders` that has room.
    pub fn compile(&self, source: &str, folders: &[PathBuf], cancellation: &Cancellation) -> Result<Vec<u8>> {
        let failure = |cause: String| {
            let way_out = "set the `tier` option to \"quick\", which needs neither a compiler nor files";
            Error::Device(format!("the C compiler {} failed: {cause}; {way_out}", self.program.display()))
        };
        let library = in_private_folder(folders, |folder| self.compile_in(folder, source, cancellation));
        library.map_err(|error| cancellation.check().err().unwrap_or_else(|| failure(error.to_string())))
    }

    fn compile_in(&self, folder: &Path, source: &str, cancellation: &Cancellation) -> io::Result<Vec<u8>> {
        let [input, output] = ["kernel.c", "kernel.so"].map(|name| folder.join(name));
        fs::write(&input, source)?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).args(self.flags(source)).arg(&input).arg("-o").arg(&output).arg("-lm");
        let Output { status, stderr, .. } = programs::run(&mut command, &[], folder, cancellation)?;
        if !status.success() {
            let messages = String::from_utf8_lossy(&stderr).lines().take(8).collect::<Vec<_>>().join("\n");
            return Err(io::Error::other(format!("{messages} ({status})").trim()));
        }
        fs::read(&output)
    }

    fn flags(&self, source: &str) -> Vec<&'static str> {
        let level = if source.len() > LONGEST_FULLY_OPTIMISED { "-O1" } else { "-O2" };
        let groups = [(true, FLAGS), (self.cpu.is_some(), FLAGS_FOR_THIS_CPU), (self.is_gcc(), FLAGS_FOR_GCC)];
        let wanted = groups.into_iter().filter(|(applies, _)| *applies).flat_map(|(_, flags)| flags.iter().copied());
        [level].into_iter().chain(wanted).collect()
    }

    /// Goes by the name that the program's links lead to. On macOS, clang answers to gcc's.
    fn is_gcc(&self) -> bool {
        let is_named_gcc = |file: PathBuf| file.file_name().is_some_and(|name| name.to_string_lossy().contains("gcc"));
        !cfg!(target_os = "macos") && fs::canonicalize(&self.program).is_ok_and(is_named_gcc)
    }
}

/// The first processor's model and instruction sets.
fn describe_cpu() -> Option<String> {
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(io::Result::ok);
    let fields = ["vendor_id", "cpu family", "model", "flags", "Features", "CPU implementer", "CPU part"];
    let describes = |line: &String| fields.iter().any(|field| line.starts_with(field));
    let description: String = lines.take_while(|line| !line.is_empty()).filter(describes).collect();
    Some(description).filter(|description| !description.is_empty())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;

    /// A stand-in for a compiler, named as CC can name one: a program and its arguments.
    fn script(folder: &Path, text: &str) -> Compiler {
        fs::write(folder.join("script"), text).unwrap();
        Compiler::find_in(format!("/bin/sh {}/script", folder.display()).as_ref(), "".as_ref()).unwrap()
    }

    #[test]
    fn a_missing_compiler_is_explained() {
        for named in ["", "no-such-compiler -O2"] {
            let error = Compiler::find_in(named.as_ref(), "".as_ref()).err().unwrap();
            assert!(matches!(&error, Error::Device(message) if message.contains("install gcc")), "{error}");
        }
    }

    #[test]
    fn a_failing_compiler_is_quoted() {
        let folder = tempfile::tempdir().unwrap();
        let compiler = script(folder.path(), "echo out of luck >&2; exit 3");
        let error = compiler.compile("", &[folder.path().into()], &Cancellation::default()).unwrap_err();
        assert!(matches!(&error, Error::Device(message) if message.contains("out of luck")), "{error}");
        assert!(!error.to_string().contains("install"), "{error}");
    }

    #[test]
    fn a_cancellation_kills_the_compiler_and_leaves_no_files() {
        let (folder, cancellation, start) = (tempfile::tempdir().unwrap(), Cancellation::default(), Instant::now());
        let compiler = script(folder.path(), "sleep 60");
        let result = std::thread::scope(|scope| {
            let compiling = scope.spawn(|| compiler.compile("", &[folder.path().into()], &cancellation));
            std::thread::sleep(Duration::from_millis(50));
            cancellation.cancel();
            compiling.join().unwrap()
        });
        assert_eq!(result, Err(Error::Cancelled));
        assert!(start.elapsed().as_secs() < 30);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
