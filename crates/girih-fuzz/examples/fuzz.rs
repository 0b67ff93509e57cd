//! The program that `scripts/fuzz` builds and runs.

#![no_main]

use std::sync::OnceLock;

use girih_fuzz::Campaign;

static CAMPAIGN: OnceLock<Campaign> = OnceLock::new();

libfuzzer_sys::fuzz_target!(|input: &[u8]| CAMPAIGN.get_or_init(Campaign::from_environment).try_input(input));

libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], size: usize, most: usize, seed: u32| {
    girih_fuzz::mutate(room, size, seed)
        .map_or_else(|| libfuzzer_sys::fuzzer_mutate(room, size, most), |size| size.min(most))
});
