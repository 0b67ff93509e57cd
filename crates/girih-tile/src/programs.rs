//! Finds and runs other programs, such as compilers. No shell ever reads their arguments.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use crate::Cancellation;

pub(crate) const PRIVATE_FOLDER_MODE: u32 = 0o700;

/// A program that has run for long is asked less often whether it has ended.
const SHORTEST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);
const TIME_PER_PAUSE: u32 = 500;

/// The program that `name` means, given the value of `PATH`. Its relative folders are passed over, since they would run
/// whatever lies beside the user's data.
pub fn find(name: &OsStr, path: &OsStr) -> Option<PathBuf> {
    if name.as_encoded_bytes().contains(&b'/') {
        return Some(name.into()).filter(|program: &PathBuf| is_executable(program));
    }
    let folders = std::env::split_paths(path).filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join(name)).find(|program| is_executable(program))
}

/// Whether this is a file that is marked to be run.
pub fn is_executable(program: &Path) -> bool {
    fs::metadata(program).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

/// A temporary folder for a program's files, which no other user can enter.
pub fn private_folder(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(PRIVATE_FOLDER_MODE)).tempdir_in(parent)
}

/// Runs `command` on `input`, with its temporary files in `folder`. A cancellation kills it and all that it has started,
/// and gives [`io::ErrorKind::Interrupted`].
pub fn run(command: &mut Command, input: &[u8], folder: &Path, cancellation: &Cancellation) -> io::Result<Output> {
    // Pipes would fill up, unless each had a thread.
    let unnamed = || tempfile::tempfile_in(folder);
    let (mut stdin, stdout, stderr) = (unnamed()?, unnamed()?, unnamed()?);
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let status = wait(command.env("TMPDIR", folder).process_group(0).spawn()?, cancellation)?;
    Ok(Output { status, stdout: contents(stdout)?, stderr: contents(stderr)? })
}

fn wait(mut child: Child, cancellation: &Cancellation) -> io::Result<ExitStatus> {
    let start = Instant::now();
    while !cancellation.is_cancelled() {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        std::thread::sleep((start.elapsed() / TIME_PER_PAUSE).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
    // The child has not been reaped, so its number still names its group. This fails only if all of that has ended.
    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
    child.wait()?;
    Err(io::ErrorKind::Interrupted.into())
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_gets_its_input_and_a_private_folder() {
        let folder = private_folder(&std::env::temp_dir(), "girih-test-").unwrap();
        assert_eq!(folder.path().metadata().unwrap().mode() & 0o077, 0);
        let (mut command, input) = (Command::new("/bin/sh"), vec![0xff; 1 << 20]);
        command.args(["-c", r#"cat; printf %s "$TMPDIR" >&2; exit 3"#]);
        let output = run(&mut command, &input, folder.path(), &Cancellation::default()).unwrap();
        assert!(output.status.code() == Some(3) && output.stdout == input);
        assert_eq!(output.stderr, folder.path().as_os_str().as_encoded_bytes());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    }

    #[test]
    fn only_the_absolute_folders_of_the_path_are_searched() {
        let relative = "../".repeat(64) + "bin";
        assert_eq!(find("sh".as_ref(), relative.as_ref()), None);
        assert_eq!(find("sh".as_ref(), format!("{relative}:/bin").as_ref()), Some("/bin/sh".into()));
    }
}
