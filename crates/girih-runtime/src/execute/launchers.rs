//! Makes each of a plan's routines ready to run, before any data is read.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Instant;

use girih_device::{Compiled, CompiledKernel, Device, Native, Quick};
use girih_ir::{Kernel, Launch};
use girih_tile::{Cancellation, Error, Result};

use crate::named::Tuned;
use crate::plan::{Routine, Routines};
use crate::{Report, Settings, Tier};

pub(super) struct Launchers(Vec<Launcher>);

enum Launcher {
    Interpreted(Arc<Kernel>),
    Compiled(Arc<dyn CompiledKernel>),
}

impl Launchers {
    /// Those that are not `wanted` are left to the interpreter.
    pub fn compile(
        routines: &Routines,
        wanted: &dyn Fn(usize) -> bool,
        settings: &Settings,
        cancellation: &Cancellation,
        report: &mut Report,
    ) -> Result<Self> {
        let mut launchers: Vec<_> =
            routines.all.iter().map(|routine| Launcher::Interpreted(routine.kernel.clone())).collect();
        let compiled: Vec<_> =
            (0..launchers.len()).filter(|&at| routines.all[at].tier != Tier::Interpreter && wanted(at)).collect();
        if compiled.is_empty() {
            return Ok(Self(launchers));
        }
        let (start, next, fell_back) = (Instant::now(), AtomicUsize::new(0), AtomicBool::new(false));
        let compile_next = || -> Option<(usize, Result<Compiled>)> {
            let position = *compiled.get(next.fetch_add(1, Ordering::Relaxed))?;
            Some((
                position,
                crate::without_panics(|| compile(&routines.all[position], settings, cancellation, &fell_back)),
            ))
        };
        let compile_rest = || std::iter::from_fn(compile_next).collect::<Vec<_>>();
        // A plan that has run before finds all its kernels in memory, sooner than a thread could start.
        let helpers = if routines.have_run.swap(true, Ordering::Relaxed) {
            0
        } else {
            settings.threads.min(compiled.len()).max(1) - 1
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
                Err(error) => return Err(error),
            }
        }
        if let Some(name) = fell_back.into_inner().then(Native::compiler_name).flatten() {
            // The compiler's own messages differ from kernel to kernel, and so would be many warnings.
            report.warn(format!(
                "the C compiler {name:?} could not be used, so long work is slower; set the `tier` option to \"native\" \
                 to see why"
            ));
        }
        report.compile_seconds = start.elapsed().as_secs_f64();
        Ok(Self(launchers))
    }

    pub fn launch(&self, routine: usize, launch: &mut Launch<'_>) -> Result<()> {
        match &self.0[routine] {
            Launcher::Interpreted(kernel) => {
                let context =
                    girih_kernels::Context { pool: launch.pool, cancellation: launch.cancellation, threads: 1 };
                girih_ir::interpret_launch(kernel, launch, &Tuned(context))
            }
            Launcher::Compiled(kernel) => kernel.launch(launch),
        }
    }
}

/// Unless the native tier was asked for by name, the quick one stands in for a missing or broken C compiler.
fn compile(
    routine: &Routine,
    settings: &Settings,
    cancellation: &Cancellation,
    fell_back: &AtomicBool,
) -> Result<Compiled> {
    let Routine { kernel, specialisation, tier, .. } = routine;
    let quick = || Quick::default().compile(kernel, specialisation, cancellation);
    if *tier == Tier::Quick {
        return quick();
    }
    match Native::new(settings.cache_dir.as_deref()).compile(kernel, specialisation, cancellation) {
        Err(Error::Device(_)) if settings.tier == Tier::Auto => {
            fell_back.store(true, Ordering::Relaxed);
            quick()
        }
        compiled => compiled,
    }
}
