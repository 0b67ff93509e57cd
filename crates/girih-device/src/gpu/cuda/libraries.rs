//! Where NVIDIA's libraries are. Once loaded, each stays loaded.
//!
//! For one major version, NVRTC and cuBLAS are taken from the first of these that has them: the process itself,
//! NVIDIA's wheels, a toolkit (`CUDA_HOME`, `CUDA_PATH`, `/usr/local/cuda`), and the system's loader.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use girih_tile::{Error, Result};
use libc::{RTLD_LAZY, RTLD_LOCAL, RTLD_NOLOAD};
use libloading::os::unix::Library;

use super::calls::{Cublas, Cuda, Nvrtc};
use super::compiler::version;
use crate::gpu::lock;
use crate::installation::{file_of, own_package_folder};

static PACKAGE_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Adds folders of Python packages, such as `site-packages`, in which NVIDIA's wheels may be installed. This touches no
/// file, and must come before the first search for devices. A relative path is left out.
pub fn add_library_folders(folders: impl IntoIterator<Item = PathBuf>) {
    let absolute = folders.into_iter().filter(|folder| folder.is_absolute());
    lock(&PACKAGE_FOLDERS).extend(absolute);
}

/// The libraries, each of a major version that is 12 or 13.
pub(super) trait Libraries: Sync {
    fn driver(&self) -> Result<&'static Cuda>;

    fn compiler(&self, major: u32) -> Option<&'static Nvrtc>;

    /// Loading it takes over 100 MB of the host's memory, so that waits for the first product.
    fn blas(&self, major: u32) -> Option<&'static Cublas>;

    /// Whether its file is in sight. The system's loader may know of one that is not.
    fn sees_blas(&self, major: u32) -> bool;
}

pub(super) struct Installed;

impl Libraries for Installed {
    fn driver(&self) -> Result<&'static Cuda> {
        static DRIVER: OnceLock<Result<Cuda>> = OnceLock::new();
        let load = || {
            let library = open(Path::new("libcuda.so.1"), 0);
            let library = library.ok_or_else(|| Error::Device("NVIDIA's driver was not found".into()))?;
            // SAFETY: this is the driver, and `open` keeps it.
            unsafe { Cuda::load(library) }
                .map_err(|cause| Error::Device(format!("NVIDIA's driver is too old: {cause}")))
        };
        DRIVER.get_or_init(load).as_ref().map_err(Error::clone)
    }

    fn compiler(&self, major: u32) -> Option<&'static Nvrtc> {
        static BY_MAJOR: [OnceLock<Option<Nvrtc>>; 2] = [const { OnceLock::new() }; 2];
        let load = |library| {
            // SAFETY: this is NVRTC, and `open` keeps it.
            let nvrtc = unsafe { Nvrtc::load(library) }.ok()?;
            // It asks the loader for this by name at its first compilation, and some releases do not say where.
            let builtins = format!("libnvrtc-builtins.so.{major}.{}", version(&nvrtc).ok()?.1);
            file_of(nvrtc.nvrtcVersion as *const c_void).and_then(|file| open(&file.with_file_name(builtins), 0));
            Some(nvrtc)
        };
        let name = format!("libnvrtc.so.{major}");
        let search = || candidates(&name, files("cuda_nvrtc", &name, major), None).find_map(load);
        BY_MAJOR[usize::from(major == 13)].get_or_init(search).as_ref()
    }

    fn blas(&self, major: u32) -> Option<&'static Cublas> {
        static BY_MAJOR: [OnceLock<Option<Cublas>>; 2] = [const { OnceLock::new() }; 2];
        // SAFETY: this is cuBLAS, and `open` keeps it.
        let load = |library| unsafe { Cublas::load(library) }.ok();
        let (name, needed) = (format!("libcublas.so.{major}"), format!("libcublasLt.so.{major}"));
        let search = || candidates(&name, files("cublas", &name, major), Some(&needed)).find_map(load);
        BY_MAJOR[usize::from(major == 13)].get_or_init(search).as_ref()
    }

    fn sees_blas(&self, major: u32) -> bool {
        !files("cublas", &format!("libcublas.so.{major}"), major).is_empty()
    }
}

/// Loads each in turn, after the library beside it that it `needs`. One that the process has loaded comes first, since
/// a second copy would be linked to what the first one needed, which may be of another release.
fn candidates(name: &str, files: Vec<PathBuf>, needs: Option<&str>) -> impl Iterator<Item = &'static Library> {
    let from_files = files.into_iter().filter_map(move |file| {
        needs.and_then(|needed| open(&file.with_file_name(needed), 0));
        open(&file, 0)
    });
    let by_name = move |flags| std::iter::once_with(move || open(Path::new(name), flags)).flatten();
    by_name(RTLD_NOLOAD).chain(from_files).chain(by_name(0))
}

fn open(path: &Path, flags: libc::c_int) -> Option<&'static Library> {
    // SAFETY: the initialisers of NVIDIA's libraries ask nothing of the process, and no library is ever unloaded.
    let library = unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_LOCAL | flags) }.ok()?;
    Some(Box::leak(Box::new(library)))
}

/// The files of this name that exist, best first. Version 12 has a folder for each `wheel`, and 13 one for all.
fn files(wheel: &str, name: &str, major: u32) -> Vec<PathBuf> {
    let added = lock(&PACKAGE_FOLDERS).clone();
    let within = Path::new("nvidia").join(if major == 12 { wheel } else { "cu13" }).join("lib");
    let wheels = own_package_folder().into_iter().chain(added).map(|packages| packages.join(&within));
    let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
    let toolkits = named.filter(|toolkit| toolkit.is_absolute()).chain(["/usr/local/cuda".into()]);
    let folders = wheels.chain(toolkits.flat_map(|toolkit| [toolkit.join("lib64"), toolkit.join("lib")]));
    folders.map(|folder| folder.join(name)).filter(|file| file.is_file()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_layouts_of_wheels_are_searched() {
        let packages = tempfile::tempdir().unwrap();
        let layouts = [(12, "nvidia/other/lib/libother.so"), (13, "nvidia/cu13/lib/libother.so")];
        let layouts = layouts.map(|(major, file)| (major, packages.path().join(file)));
        for (major, file) in &layouts {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "not a library").unwrap();
            assert!(files("other", "libother.so", *major).is_empty());
        }
        add_library_folders([packages.path().to_owned()]);
        for (major, file) in layouts {
            let found = files("other", "libother.so", major);
            assert_eq!(found, [file]);
            assert_eq!(candidates("libother.so", found, Some("libabsent.so")).count(), 0);
        }
    }
}
