//! `--visit`: time spent at chosen instructions of a loaded file, which is not run.
//!
//! It lets a file be profiled without the input, the libraries or the hardware that it would need.

use super::segments::{self, Loaded};
use crate::Sim;

/// Long enough for a sample at a low rate. The profiler is slow on code that it has not seen before,
/// and would lower a high rate.
const MICROSECONDS_AT_EACH: u64 = 10_000;

fn runtime_addresses(file: &Loaded, link_addresses: &[u32]) -> Vec<u32> {
    let addresses = link_addresses.iter();
    Vec::from_iter(addresses.filter_map(|&address| file.runtime_address(address)))
}

/// Makes the visit if a seglist's program is the file to visit, or is linked to it. Returns whether
/// it did.
pub async fn replaces_command(sim: &Sim, seglist: u32) -> bool {
    let (Some(visit), Ok(program)) = (&sim.options.visit, segments::loaded(sim, seglist)) else {
        return false;
    };
    let mut files = std::iter::once(&program).chain(&program.shared_objects);
    let Some(file) = files.find(|file| file.path.name() == visit.file) else {
        return false;
    };
    for address in runtime_addresses(file, &visit.link_addresses) {
        sim.spend_at(address, sim.microseconds(MICROSECONDS_AT_EACH))
            .await;
    }
    true
}
