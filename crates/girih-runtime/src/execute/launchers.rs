//! Makes each of a plan's routines ready to run, before any data is read.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use girih_device::{Compiled, CompiledKernel, Device, Native};
use girih_ir::{Kernel, Launch};
use girih_tile::{Cancellation, Error, Result};

use crate::plan::Routines;
use crate::{Report, Settings};

pub(super) struct Launchers(Vec<Launcher>);

enum Launcher {
    Interpreted(Arc<Kernel>),
    Compiled(Arc<dyn CompiledKernel>),
}

impl Launchers {
    pub fn compile(
        routines: &Routines,
        settings: &Settings,
        cancellation: &Cancellation,
        report: &mut Report,
    ) -> Result<Self> {
        let mut launchers: Vec<_> =
            routines.all.iter().map(|routine| Launcher::Interpreted(routine.kernel.clone())).collect();
        let native: Vec<_> = (0..launchers.len()).filter(|&position| routines.all[position].native).collect();
        if native.is_empty() {
            return Ok(Self(launchers));
        }
        let (start, device, next) = (Instant::now(), Native::new(settings.cache_dir.as_deref()), AtomicUsize::new(0));
        let compile_next = || -> Option<(usize, Result<Compiled>)> {
            let position = *native.get(next.fetch_add(1, Ordering::Relaxed))?;
            let routine = &routines.all[position];
            Some((
                position,
                crate::without_panics(|| device.compile(&routine.kernel, &routine.specialisation, cancellation)),
            ))
        };
        let compile_rest = || std::iter::from_fn(compile_next).collect::<Vec<_>>();
        // A plan that has run before finds all its kernels in memory, sooner than a thread could start.
        let helpers = if routines.have_run.swap(true, Ordering::Relaxed) {
            0
        } else {
            settings.threads.min(native.len()).max(1) - 1
        };
        let results = std::thread::scope(|scope| {
            let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, compile_rest).ok();
            let helpers: Vec<_> = (0..helpers).filter_map(spawn).collect();
            let mut results = compile_rest();
            results.extend(helpers.into_iter().filter_map(|helper| helper.join().ok()).flatten());
            results
        });
        for (position, result) in results {
            match result {
                Ok(Compiled { kernel, was_cached }) => {
                    report.compilations += u64::from(!was_cached);
                    launchers[position] = Launcher::Compiled(kernel);
                }
                Err(Error::Unsupported(_)) => {}
                Err(Error::Device(_)) if routines.all[position].may_interpret && !Native::has_compiler() => {}
                Err(error) => return Err(error),
            }
        }
        report.compile_seconds = start.elapsed().as_secs_f64();
        Ok(Self(launchers))
    }

    pub fn launch(&self, routine: usize, launch: &mut Launch<'_>) -> Result<()> {
        match &self.0[routine] {
            Launcher::Interpreted(kernel) => girih_ir::interpret_launch(kernel, launch, &girih_ir::Plain),
            Launcher::Compiled(kernel) => kernel.launch(launch),
        }
    }
}
