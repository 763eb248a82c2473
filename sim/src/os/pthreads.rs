//! A stand-in for `pthreads.library`, without which a newlib program that was linked with
//! `-lpthread` does not start: threads, plain mutexes and condition variables.
//!
//! The library is closed and has no autodoc. Its slots and their arguments are those that the
//! wrappers in the SDK's `libpthread.a` call, and each is named after its wrapper. 0 is success.

use super::dos::process::{self, NewProcess};
use super::dos::report;
use crate::abi::field;
use crate::kernel::access::Tags;
use crate::kernel::thread::Launch;
use crate::{Args, Library, Result, Rule, Sim, cost};
use rustc_hash::{FxHashMap, FxHashSet};

/// The result that the wrappers turn into `EAGAIN`.
const NO_RESOURCES: u32 = 1;

/// The wrappers' names without `pthread_`, by slot from [`FIRST_SLOT`]. A `-` is a slot that no
/// wrapper calls.
const SLOTS: &str = "\
    init_threads term_threads create exit self equal join detach attr_init attr_destroy \
    attr_getdetachstate attr_getguardsize attr_getinheritsched attr_getschedparam \
    attr_getschedpolicy attr_getscope attr_getstackaddr attr_getstacksize attr_setdetachstate \
    attr_setguardsize attr_setinheritsched attr_setschedparam attr_setschedpolicy attr_setscope \
    attr_setstackaddr attr_setstacksize cancel cleanup_push cleanup_pop setcancelstate \
    setcanceltype testcancel - once getconcurrency setconcurrency getschedparam setschedparam \
    key_create key_delete setspecific getspecific - mutexattr_init mutexattr_destroy \
    mutexattr_getprioceiling mutexattr_setprioceiling mutexattr_getprotocol \
    mutexattr_setprotocol mutexattr_getpshared mutexattr_setpshared mutexattr_gettype \
    mutexattr_settype mutex_init mutex_destroy mutex_getprioceiling mutex_setprioceiling \
    mutex_lock mutex_trylock mutex_unlock condattr_init condattr_destroy condattr_getpshared \
    condattr_setpshared cond_init cond_destroy cond_signal cond_broadcast cond_wait \
    cond_timedwait rwlock_destroy rwlock_init rwlock_rdlock rwlock_timedrdlock \
    rwlock_timedwrlock rwlock_tryrdlock rwlock_trywrlock rwlock_unlock rwlock_wrlock \
    rwlockattr_destroy rwlockattr_getpshared rwlockattr_init rwlockattr_setpshared";
const FIRST_SLOT: u32 = 76;

#[derive(Default)]
struct Threads {
    /// What each ended thread returned, by its process id, until it is joined.
    results: FxHashMap<u32, u32>,
    locked: FxHashSet<u32>,
    /// Each waiting task, after the mutex, condition variable or thread that it waits for.
    waiting: Vec<(u32, u32)>,
}

fn join_queue(sim: &Sim, object: u32) -> (u32, u32) {
    let entry = (object, sim.task().address);
    sim.with(|threads: &mut Threads| threads.waiting.push(entry));
    entry
}

async fn wait_in_queue(sim: &Sim, entry: (u32, u32)) -> Result<()> {
    while sim.with(|threads: &mut Threads| threads.waiting.contains(&entry)) {
        sim.block().await?;
    }
    Ok(())
}

/// Wakes up to `count` of the tasks that wait for an object, the earliest first.
fn wake(sim: &Sim, object: u32, count: usize) -> Result<u32> {
    let woken: Vec<_> = sim.with(|threads: &mut Threads| {
        let waiting = threads.waiting.extract_if(.., |entry| entry.0 == object);
        waiting.take(count).collect()
    });
    woken.into_iter().try_for_each(|(_, task)| sim.wake(task))?;
    Ok(0)
}

async fn lock(sim: &Sim, mutex: u32) -> Result<u32> {
    sim.check_writable(mutex, 4)?;
    while !sim.with(|threads: &mut Threads| threads.locked.insert(mutex)) {
        wait_in_queue(sim, join_queue(sim, mutex)).await?;
    }
    Ok(0)
}

fn unlock(sim: &Sim, mutex: u32) -> Result<u32> {
    match sim.with(|threads: &mut Threads| threads.locked.remove(&mutex)) {
        true => wake(sim, mutex, 1),
        false => Rule::BadRelease.broken(format!("the mutex at {mutex:#x} is not locked")),
    }
}

fn this_thread(sim: &Sim) -> Result<u32> {
    sim.get(sim.task().address, field!(Process.pr_ProcessID))
}

fn refuse_attributes(attributes: u32) -> Result<u32> {
    match attributes {
        0 => Ok(0),
        _ => Rule::UnmodelledCall.broken("attributes"),
    }
}

async fn create(sim: &Sim, args: Args) -> Result<u32> {
    refuse_attributes(args[1])?;
    let (parent, owner) = (sim.task().address, sim.owner());
    let new = NewProcess {
        name: "pthread",
        owner,
        stack_size: sim.get(parent, field!(Process.pr_StackSize))?,
        streams: [(0, false); 3],
        has_cli: false,
        tags: &Tags(Vec::new()),
    };
    let body = async move |sim: &Sim| {
        let launch = Launch {
            entry: args[2],
            arguments: &[args[3]],
            name: None,
            owner,
            stack: None,
        };
        let (result, id) = (sim.launch(launch).await?, this_thread(sim)?);
        sim.with(|threads: &mut Threads| threads.results.insert(id, result));
        wake(sim, id, usize::MAX)
    };
    let Some(thread) = report(sim, process::create(sim, Some(parent), new, body))? else {
        return Ok(NO_RESOURCES);
    };
    sim.write_u32(args[0], sim.get(thread, field!(Process.pr_ProcessID))?)?;
    Ok(0)
}

async fn join(sim: &Sim, args: Args) -> Result<u32> {
    loop {
        match sim.with(|threads: &mut Threads| threads.results.remove(&args[0])) {
            Some(_) if args[1] == 0 => return Ok(0),
            Some(result) => return sim.write_u32(args[1], result).map(|()| 0),
            None => wait_in_queue(sim, join_queue(sim, args[0])).await?,
        }
    }
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut threads = Library::new("pthreads.library", "pthreads.library");
    for (name, offset) in SLOTS.split(' ').zip((FIRST_SLOT..).step_by(4)) {
        threads.slot(name, offset);
    }
    // The state is all kept here, so these have nothing to set up or to free.
    for name in [
        "init_threads",
        "term_threads",
        "mutex_destroy",
        "cond_destroy",
    ] {
        threads.call(name, cost::LIGHT, async |_, _| Ok(0));
    }
    for name in ["mutex_init", "cond_init"] {
        threads.call(name, cost::HEAVY, async |_, args| {
            refuse_attributes(args[1])
        });
    }
    threads.call("create", cost::CREATION, create);
    threads.call("self", cost::TRIVIAL, async |sim, _| this_thread(sim));
    threads.call("join", cost::MODERATE, join);
    threads.call("mutex_lock", cost::LIGHT, async |sim, args| {
        lock(sim, args[0]).await
    });
    threads.call("mutex_unlock", cost::LIGHT, async |sim, args| {
        unlock(sim, args[0])
    });
    for (name, count) in [("cond_signal", 1), ("cond_broadcast", usize::MAX)] {
        threads.call(name, cost::LIGHT, async move |sim, args| {
            wake(sim, args[0], count)
        });
    }
    threads.call("cond_wait", cost::LIGHT, async |sim, args| {
        let entry = join_queue(sim, args[0]);
        unlock(sim, args[1])?;
        wait_in_queue(sim, entry).await?;
        lock(sim, args[1]).await
    });
    threads.install(sim).map(drop)
}
