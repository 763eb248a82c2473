//! What each task's own library base holds: its `errno`, and the signals that break a wait.

use crate::abi::constant;
use crate::{Args, Library, Result, Rule, Sim, cost};
use rustc_hash::FxHashMap;

#[derive(Default)]
struct Base {
    errno: u32,
    /// The program's own `errno`, if it has asked for that to be kept up to date.
    errno_address: u32,
    break_mask: Option<u32>,
}

#[derive(Default)]
struct Bases(FxHashMap<u32, Base>);

fn with_base<T>(sim: &Sim, action: impl FnOnce(&mut Base) -> T) -> T {
    sim.with(|bases: &mut Bases| action(bases.0.entry(sim.task().address).or_default()))
}

pub fn break_mask(sim: &Sim) -> u32 {
    with_base(sim, |base| base.break_mask).unwrap_or(constant!(SIGBREAKF_CTRL_C))
}

pub fn set_errno(sim: &Sim, errno: u32) -> Result<()> {
    let address = with_base(sim, |base| {
        base.errno = errno;
        base.errno_address
    });
    match address {
        0 => Ok(()),
        _ => sim.write_u32(address, errno),
    }
}

fn forget_base(sim: &Sim, task: u32) -> Result<()> {
    sim.with(|bases: &mut Bases| bases.0.remove(&task));
    Ok(())
}

/// Returns 0, or the position from 1 of the first tag that is not supported.
async fn base_tags(sim: &Sim, args: Args) -> Result<u32> {
    for (position, (tag, data)) in (1..).zip(sim.read_tags(args[0])?.0) {
        let code = tag >> constant!(SBTB_CODE) & constant!(SBTS_CODE);
        let (sets, by_reference) = (
            tag & constant!(SBTF_SET) != 0,
            tag & constant!(SBTF_REF) != 0,
        );
        let value = || match by_reference {
            true => sim.read_u32(data),
            false => Ok(data),
        };
        let is = |other: u32| code == other;
        match (sets, by_reference) {
            (true, _) if is(constant!(SBTC_BREAKMASK)) => {
                let mask = value()?;
                with_base(sim, |base| base.break_mask = Some(mask));
            }
            (true, _) if is(constant!(SBTC_ERRNO)) => set_errno(sim, value()?)?,
            (true, _) if is(constant!(SBTC_ERRNOLONGPTR)) => {
                let address = value()?;
                with_base(sim, |base| base.errno_address = address);
            }
            // Nothing is logged here, and no call sets `h_errno`.
            (true, _) if is(constant!(SBTC_LOGTAGPTR)) || is(constant!(SBTC_HERRNOLONGPTR)) => {}
            // This tag is refused: the autodoc says not to count on its support.
            (true, _) if is(constant!(SBTC_CAN_SHARE_LIBRARY_BASES)) => return Ok(position),
            (false, true) if is(constant!(SBTC_BREAKMASK)) => {
                sim.write_u32(data, break_mask(sim))?
            }
            (false, true) if is(constant!(SBTC_ERRNO)) => {
                sim.write_u32(data, with_base(sim, |base| base.errno))?
            }
            _ => return Rule::UnmodelledCall.broken(format!("the tag {tag:#x}")),
        }
    }
    Ok(0)
}

pub fn add_calls(sim: &Sim, library: &mut Library) {
    sim.on_task_end(forget_base);
    library.call("Errno", cost::TRIVIAL, async |sim, _| {
        Ok(with_base(sim, |base| base.errno))
    });
    library.call("SocketBaseTagList", cost::MODERATE, base_tags);
    // A shell's next command gets a new base, though the task is the same.
    library.call("Release", cost::TRIVIAL, async |sim, args| {
        forget_base(sim, sim.task().address)?;
        sim.count_reference(args.interface(), -1)
    });
}
