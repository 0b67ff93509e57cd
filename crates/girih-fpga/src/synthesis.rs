//! Area from Yosys, and the clock's rate from nextpnr, for a Lattice ECP5.

use girih_tile::{Cancellation, Error, Result};

use crate::verilog::TOP;
use crate::{Design, tools};

/// What a design takes of an ECP5.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Resources {
    /// Of four inputs, with those that serve as carry chains and as small memories.
    pub luts: u64,
    /// Of one bit.
    pub flip_flops: u64,
    /// Of 18 kbit.
    pub block_rams: u64,
    /// Of 18 by 18 bits.
    pub multipliers: u64,
    /// After placing and routing on an LFE5U-85F of the middle speed, if that was asked for.
    pub megahertz: Option<f64>,
}

/// The LUTs, block RAMs and multipliers of an LFE5U-85F.
const CHIP: [u64; 3] = [83_640, 208, 156];

impl Design {
    pub fn synthesize(&self, routes: bool, cancellation: &Cancellation) -> Result<Resources> {
        let folder = tools::folder_with(&self.sources)?;
        let script = [
            format!("hierarchy -top {TOP}").as_str(),
            // The lanes share one synthesis of each float unit, which takes a fraction of the time.
            "setattr -mod -set keep_hierarchy 1 girih_float_add girih_float_multiply girih_float_divide girih_float_sqrt",
            "synth_ecp5 -abc9 -nowidelut -run :check",
            "setattr -mod -unset keep_hierarchy; blackbox =A:whitebox; flatten; hierarchy -purge_lib; opt_clean -purge",
            "tee -q -o cells.txt stat",
            if routes { "write_json netlist.json" } else { "" },
        ]
        .join("; ");
        let arguments: Vec<_> =
            ["-q", "-p", &script].into_iter().chain(self.sources.iter().map(|(name, _)| name.as_str())).collect();
        tools::YOSYS.run(folder.path(), &arguments, cancellation)?;
        let read =
            |name: &str| std::fs::read_to_string(folder.path().join(name)).map_err(|error| Error::io(name, error));
        let cells = read("cells.txt")?;
        // Releases differ in whether a cell's name or its count comes first.
        let count = |cell: &str| {
            let line = cells.lines().find(|line| line.split_whitespace().any(|word| word == cell));
            line.and_then(|line| line.split_whitespace().find_map(|word| word.parse::<u64>().ok())).unwrap_or(0)
        };
        let (luts, flip_flops) =
            (count("LUT4") + 2 * count("CCU2C") + 6 * count("TRELLIS_DPR16X4"), count("TRELLIS_FF"));
        let (block_rams, multipliers) = (count("DP16KD") + count("PDPW16KD"), count("MULT18X18D"));
        let resources = Resources { luts, flip_flops, block_rams, multipliers, megahertz: None };
        if !routes {
            return Ok(resources);
        }
        let needs = [(luts, "LUTs"), (block_rams, "block RAMs"), (multipliers, "multipliers")];
        if let Some(((used, what), most)) = needs.into_iter().zip(CHIP).find(|((used, _), most)| used > most) {
            return Err(Error::MemoryLimit(format!(
                "the design takes {used} {what}, and an LFE5U-85F has {most}; lower `lanes`, `on_chip` or `bus_bytes`"
            )));
        }
        let arguments = [
            "--85k",
            "--speed",
            "7",
            "--out-of-context",
            "--timing-allow-fail",
            "--json",
            "netlist.json",
            "--report",
            "report.json",
            "--seed",
            "1",
        ];
        tools::NEXTPNR.run(folder.path(), &arguments, cancellation)?;
        let report: serde_json::Value = serde_json::from_str(&read("report.json")?).unwrap_or_default();
        let megahertz =
            report["fmax"].as_object().and_then(|clocks| clocks.values().find_map(|clock| clock["achieved"].as_f64()));
        Ok(Resources {
            megahertz: Some(megahertz.ok_or_else(|| Error::Device("nextpnr reported no clock".into()))?),
            ..resources
        })
    }
}
