//! The semaphores that keep DOS's lists still while a hook looks at them.
//!
//! A change takes no simulated time, so only readers are ever seen to hold one.

use crate::{Result, Rule, Sim};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    Processes,
    Tracking,
}

#[derive(Default)]
struct Guards {
    readers: Vec<(List, u32)>,
    waiting: Vec<u32>,
}

/// Runs `scan` while nobody can change the list.
pub async fn reading<T>(sim: &Sim, list: List, scan: impl Future<Output = Result<T>>) -> Result<T> {
    crate::os::exec::memory::may_wait(sim).await?;
    let reader = (list, sim.task().address);
    sim.with(|guards: &mut Guards| guards.readers.push(reader));
    let result = scan.await;
    let waiting = sim.with(|guards: &mut Guards| {
        let index = guards.readers.iter().position(|&other| other == reader);
        index.map(|index| guards.readers.swap_remove(index));
        std::mem::take(&mut guards.waiting)
    });
    waiting.into_iter().try_for_each(|task| sim.wake(task))?;
    result
}

/// Waits until nobody is reading the list. The caller may change it until its next `.await`.
pub async fn wait_to_change(sim: &Sim, list: List) -> Result<()> {
    let task = sim.task().address;
    if sim.with(|guards: &mut Guards| guards.readers.contains(&(list, task))) {
        return Rule::CallInHook.broken("it waits for a list that its own caller is holding still");
    }
    while sim.with(|guards: &mut Guards| guards.readers.iter().any(|reader| reader.0 == list)) {
        sim.with(|guards: &mut Guards| guards.waiting.push(task));
        sim.block().await?;
    }
    Ok(())
}
