//! Opening libraries and resources.
//!
//! A library that was loaded from disk has a manager interface, whose methods exec calls. A
//! modelled one has none, and exec keeps its counts itself.

use super::alerts;
use crate::abi::{constant, field, struct_size};
use crate::{Args, Library, Result, Sim, cost};
use std::pin::Pin;

const LIBRARY: &str = "library";
const MANAGER: &str = "__library";

/// The methods of a manager interface, in the order in which they follow those of `Interface`.
#[derive(Clone, Copy)]
enum Manage {
    Open,
    Close,
    Expunge,
}

/// How a search for a library on disk ends: with its `Resident` and its segment list, or with the
/// reason why not.
pub type Search = std::result::Result<(u32, u32), String>;

pub type Loading = Pin<Box<dyn Future<Output = Result<Search>>>>;

pub type Unloading = Pin<Box<dyn Future<Output = Result<()>>>>;

/// How libraries get from the disk into memory, and out again.
#[derive(Clone, Copy)]
pub struct Ramlib {
    pub load: fn(Sim, name: String) -> Loading,
    pub unload: fn(Sim, segments: u32) -> Unloading,
}

/// The semaphore that lets one task at a time load a library.
#[derive(Default)]
struct LoadLock(Option<u32>);

pub fn add_calls(exec: &mut Library) {
    exec.call("OpenLibrary", cost::HEAVY, open).may_fail(0);
    exec.call("CloseLibrary", cost::MODERATE, close);
    exec.call("RemLibrary", cost::MODERATE, async |sim, args| {
        shut(sim, args[0], Manage::Expunge).await
    });
    exec.call("AddLibrary", cost::MODERATE, async |sim, args| {
        sim.add_library(args[0]).map(|()| 0)
    });
    exec.call("AddResource", cost::MODERATE, async |sim, args| {
        let resources = sim.exec_list(field!(ExecBase.ResourceList));
        sim.enqueue(resources, args[0]).map(|()| 0)
    });
    exec.call("RemResource", cost::MODERATE, async |sim, args| {
        sim.remove_node(args[0]).map(|()| 0)
    });
    exec.call("OpenResource", cost::MODERATE, open_resource)
        .may_fail(0);
}

/// Calls a method of a library's manager, if it has one: under `Forbid()`, and on the library's
/// own behalf.
async fn manage(sim: &Sim, base: u32, method: Manage, argument: u32) -> Result<Option<u32>> {
    let Some(manager) = sim.find_interface(base, MANAGER)? else {
        return Ok(None);
    };
    let entry = sim.read_u32(manager + struct_size!(Interface) + 4 * method as u32)?;
    let caller = sim.act_as(sim.owner_of(base));
    sim.nest_forbid(1)?;
    let result = sim.call_guest(entry, &[manager, argument]).await?;
    sim.nest_forbid(-1)?;
    sim.act_as(caller);
    Ok(Some(result))
}

fn ramlib(sim: &Sim) -> Option<Ramlib> {
    sim.with(|ramlib: &mut Option<Ramlib>| *ramlib)
}

fn load_lock(sim: &Sim) -> Result<u32> {
    if let Some(lock) = sim.with(|lock: &mut LoadLock| lock.0) {
        return Ok(lock);
    }
    let lock = sim.allocate_system(struct_size!(SignalSemaphore), "semaphore");
    sim.with(|kept: &mut LoadLock| kept.0 = Some(lock));
    sim.init_semaphore(lock).map(|()| lock)
}

/// Loads a library, unless another task has done so meanwhile. What it acquires is its own.
/// Returns the reason if that fails.
async fn load(sim: &Sim, ramlib: Ramlib, path: &str, name: &str) -> Result<Option<String>> {
    let (lock, caller) = (load_lock(sim)?, sim.act_as(sim.new_neighbour()));
    sim.obtain_semaphore(lock, false).await?;
    let mut failure = None;
    if sim.find_library(name)?.is_none() {
        match (ramlib.load)(sim.clone(), path.into()).await? {
            Ok((resident, segments)) if sim.init_resident(resident, segments).await? == 0 => {
                (ramlib.unload)(sim.clone(), segments).await?;
                failure = Some(alerts::with_cause(sim, "it failed to start"));
            }
            Ok(_) => {}
            Err(reason) => failure = Some(reason),
        }
    }
    sim.release_semaphore(lock)?;
    sim.act_as(caller);
    Ok(failure)
}

async fn open(sim: &Sim, args: Args) -> Result<u32> {
    let (path, wanted) = (sim.read_string(args[0])?, args[1]);
    let name = path.rsplit(['/', ':']).next().unwrap_or(&path);
    let fail = |reason: &str| {
        alerts::set_failure(sim, Some(format!("{path} {wanted}: {reason}")));
        Ok(0)
    };
    let earlier_failure = alerts::take_failure(sim);
    // Classes are listed under their drawer's name too, as in "gadgets/button.gadget".
    let find = || Ok(sim.find_library(&path)?.or(sim.find_library(name)?));
    if let (None, Some(ramlib)) = (find()?, ramlib(sim))
        && let Some(reason) = load(sim, ramlib, &path, name).await?
    {
        return fail(&reason);
    }
    let Some(base) = find()? else {
        return fail("the library in that file has another name");
    };
    let version = sim.get(base, field!(Library.lib_Version))?;
    if version < wanted {
        return fail(&format!("only version {version} is there"));
    }
    let opened = match manage(sim, base, Manage::Open, wanted).await? {
        Some(0) => return fail(&alerts::with_cause(sim, "it refused to open")),
        Some(opened) => opened,
        None => sim.count_opener(base, 1).map(|()| base)?,
    };
    // The library has opened, so its own failures to open others were harmless, and are forgotten.
    alerts::set_failure(sim, earlier_failure);
    sim.hold(LIBRARY, opened, name);
    Ok(opened)
}

async fn close(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] == 0 {
        return Ok(0);
    }
    sim.release_own(LIBRARY, args[0])?;
    if sim.find_interface(args[0], MANAGER)?.is_none() {
        sim.count_opener(args[0], -1)?;
    }
    shut(sim, args[0], Manage::Close).await
}

/// Closes or expunges a library, and unloads it if it says that it has gone.
async fn shut(sim: &Sim, base: u32, method: Manage) -> Result<u32> {
    let segments = manage(sim, base, method, 0)
        .await?
        .filter(|&segments| segments != 0);
    if let Some((segments, ramlib)) = segments.zip(ramlib(sim)) {
        (ramlib.unload)(sim.clone(), segments).await?;
    }
    Ok(0)
}

/// The performance monitor gives its interface where other resources give their base.
async fn open_resource(sim: &Sim, args: Args) -> Result<u32> {
    let name = sim.read_string(args[0])?;
    Ok(
        match sim.find_name(sim.exec_list(field!(ExecBase.ResourceList)), &name)? {
            Some(base) if name == crate::os::monitor::NAME => sim.find_interface(base, "main")?,
            base => base,
        }
        .unwrap_or(0),
    )
}

impl Sim {
    pub fn set_ramlib(&self, ramlib: Ramlib) {
        self.with(|kept: &mut Option<Ramlib>| *kept = Some(ramlib));
    }

    /// The base of a library that is in memory.
    pub fn find_library(&self, name: &str) -> Result<Option<u32>> {
        self.find_name(self.exec_list(field!(ExecBase.LibList)), name)
    }

    pub(super) fn count_opener(&self, base: u32, step: i32) -> Result<()> {
        let count = self.get(base, field!(Library.lib_OpenCnt))?;
        self.set(
            base,
            field!(Library.lib_OpenCnt),
            count.wrapping_add_signed(step),
        )
    }

    /// Adds a library, a device or a resource to exec's list of its kind.
    pub fn add_library(&self, base: u32) -> Result<()> {
        let list = match self.get(base, field!(Node.ln_Type))? {
            kind if kind == constant!(NT_DEVICE) => field!(ExecBase.DeviceList),
            kind if kind == constant!(NT_RESOURCE) => field!(ExecBase.ResourceList),
            _ => field!(ExecBase.LibList),
        };
        self.enqueue(self.exec_list(list), base)
    }
}
