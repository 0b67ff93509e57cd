//! A design as files.

use std::io::Write;
use std::path::Path;

use girih_tile::{Budget, Error, Order, Result};

use crate::Design;
use crate::nests::Home;

impl Design {
    /// Writes the sources, `registers.md`, `diagram.svg`, and the bytes of each array that is the same in every run. Sources
    /// of an earlier design that this one lacks are removed.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let mut files: Vec<_> =
            self.sources.iter().map(|(name, text)| (name.clone(), text.clone().into_bytes())).collect();
        files.extend([
            ("registers.md".into(), self.register_map().into()),
            ("diagram.svg".into(), self.diagram().into()),
        ]);
        for (array, own) in self.nests.arrays.iter().enumerate() {
            let Home::Memory { contents: Some(tile), .. } = &own.home else { continue };
            let dense = tile.to_dense(&Budget::unlimited())?;
            files.push((format!("array_{array}.bin"), dense.as_bytes(Order::RowMajor).expect("it is dense").into()));
        }
        let work = || {
            std::fs::create_dir_all(folder)?;
            let mut whole = Vec::new();
            for (name, bytes) in &files {
                let permissions = std::os::unix::fs::PermissionsExt::from_mode(0o666);
                let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(folder)?;
                file.write_all(bytes)?;
                whole.push((file, folder.join(name)));
            }
            whole.into_iter().try_for_each(|(file, path)| file.persist(path).map(drop))?;
            let stale = crate::verilog::template_files().filter(|name| files.iter().all(|(own, _)| own != name));
            stale.map(|name| folder.join(name)).filter(|path| path.exists()).try_for_each(std::fs::remove_file)
        };
        work().map_err(|error| Error::io(folder, error))
    }
}
