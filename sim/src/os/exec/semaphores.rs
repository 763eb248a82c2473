//! Signal semaphores and mutexes. The owner and the counts are in the guest's struct; waiters are
//! served in the order in which they came.

use super::messages::add_public_calls;
use crate::abi::{constant, field, struct_size};
use crate::{Args, Library, Owner, Result, Rule, Sim, cost};

const HELD: &str = "semaphore";
const REQUEST: &str = "semaphore request";

#[derive(Clone, Copy)]
struct Waiter {
    task: u32,
    semaphore: u32,
    shared: bool,
    /// Its `SemaphoreRequest` in the queue, or 0.
    request: u32,
}

#[derive(Default)]
struct Waiters(Vec<Waiter>);

pub fn add_calls(exec: &mut Library) {
    exec.call("InitSemaphore", cost::TRIVIAL, async |sim, args| {
        sim.init_semaphore(args[0]).map(|()| 0)
    })
    .never_waits();
    exec.call("AddSemaphore", cost::MODERATE, async |sim, args| {
        sim.init_semaphore(args[0])?;
        sim.make_public(field!(ExecBase.SemaphoreList), args[0])
            .map(|()| 0)
    })
    .never_waits();
    add_public_calls(
        exec,
        ["FindSemaphore", "RemSemaphore"],
        field!(ExecBase.SemaphoreList),
    );
    for (obtain_name, attempt_name, shared) in [
        ("ObtainSemaphore", "AttemptSemaphore", false),
        ("ObtainSemaphoreShared", "AttemptSemaphoreShared", true),
        ("MutexObtain", "MutexAttempt", false),
    ] {
        exec.call(
            obtain_name,
            cost::LIGHT,
            async move |sim: &Sim, args: Args| {
                obtain(sim, args[0], shared, obtain_name != "MutexObtain")
                    .await
                    .map(|()| 0)
            },
        );
        exec.call(
            attempt_name,
            cost::LIGHT,
            async move |sim: &Sim, args: Args| {
                let taken = try_take(sim, waiter(sim, args[0], shared))?;
                if taken {
                    sim.hold(HELD, args[0], "");
                }
                Ok(taken.into())
            },
        )
        .never_waits();
    }
    for name in ["ReleaseSemaphore", "MutexRelease"] {
        exec.call(name, cost::LIGHT, async |sim, args| {
            sim.release_semaphore(args[0]).map(|()| 0)
        })
        .never_waits();
    }
}

fn waiter(sim: &Sim, semaphore: u32, shared: bool) -> Waiter {
    Waiter {
        task: sim.task().address,
        semaphore,
        shared,
        request: 0,
    }
}

fn add_to_counts(sim: &Sim, semaphore: u32, nested: i32, queued: i32) -> Result<()> {
    for (field, step) in [
        (field!(SignalSemaphore.ss_NestCount), nested),
        (field!(SignalSemaphore.ss_QueueCount), queued),
    ] {
        sim.set(
            semaphore,
            field,
            sim.get(semaphore, field)?.wrapping_add_signed(step),
        )?;
    }
    Ok(())
}

/// Gives the semaphore to a task if it can have it now.
fn try_take(
    sim: &Sim,
    Waiter {
        task,
        semaphore,
        shared,
        ..
    }: Waiter,
) -> Result<bool> {
    if sim.get(semaphore, field!(Node.ln_Type))? != constant!(NT_SIGNALSEM) {
        return Rule::BadArgument.broken(format!("there is no semaphore at {semaphore:#x}"));
    }
    let owner = sim.get(semaphore, field!(SignalSemaphore.ss_Owner))?;
    if sim.get(semaphore, field!(SignalSemaphore.ss_NestCount))? == 0 {
        sim.set(
            semaphore,
            field!(SignalSemaphore.ss_Owner),
            if shared { 0 } else { task },
        )?;
    } else if owner != task && !(shared && owner == 0) {
        return Ok(false);
    }
    add_to_counts(sim, semaphore, 1, 1).map(|()| true)
}

/// Whether a task waits, through the owners of semaphores, for itself.
fn waits_for_itself(sim: &Sim, waiters: &[Waiter], task: u32) -> bool {
    let awaited_owner = |task: &u32| {
        let waiter = waiters.iter().find(|waiter| waiter.task == *task)?;
        Some(
            sim.memory
                .peek(waiter.semaphore, field!(SignalSemaphore.ss_Owner)),
        )
    };
    let owners = std::iter::successors(awaited_owner(&task), awaited_owner);
    owners.take(waiters.len()).any(|owner| owner == task)
}

/// A mutex is opaque, and so does not `show_queue`. Where a request lies is not documented.
async fn obtain(sim: &Sim, semaphore: u32, shared: bool, shows_queue: bool) -> Result<()> {
    let mut waiter = waiter(sim, semaphore, shared);
    if !try_take(sim, waiter)? {
        add_to_counts(sim, semaphore, 0, 1)?;
        if shows_queue {
            waiter.request = sim.allocate_system(struct_size!(SemaphoreRequest), REQUEST);
            sim.set(
                waiter.request,
                field!(SemaphoreRequest.sr_Waiter),
                waiter.task,
            )?;
            sim.add_tail(
                semaphore + field!(SignalSemaphore.ss_WaitQueue).offset,
                waiter.request,
            )?;
        }
        let deadlocked = sim.with(|Waiters(waiters): &mut Waiters| {
            waiters.push(waiter);
            waits_for_itself(sim, waiters, waiter.task)
        });
        if deadlocked && sim.owner() == Owner::Profiler {
            return Rule::Deadlock.broken("tasks wait for each other's semaphores");
        }
        let owner = sim.get(semaphore, field!(SignalSemaphore.ss_Owner))?;
        sim.note_event(format_args!("blocked {semaphore} {owner}"));
        while sim.with(|all: &mut Waiters| all.0.iter().any(|other| other.task == waiter.task)) {
            sim.wait_signals(constant!(SIGF_SINGLE)).await?;
        }
    }
    sim.hold(HELD, semaphore, "");
    Ok(())
}

/// Takes a waiter's request out of its queue, unless that has been freed.
fn dequeue(sim: &Sim, waiter: Waiter) -> Result<()> {
    if waiter.request != 0 {
        _ = sim.remove_node(waiter.request);
        sim.free(waiter.request, REQUEST)?;
    }
    Ok(())
}

impl Sim {
    pub fn init_semaphore(&self, semaphore: u32) -> Result<()> {
        self.set(semaphore, field!(Node.ln_Type), constant!(NT_SIGNALSEM))?;
        self.set(semaphore, field!(SignalSemaphore.ss_NestCount), 0)?;
        self.set(semaphore, field!(SignalSemaphore.ss_QueueCount), u32::MAX)?;
        self.set(semaphore, field!(SignalSemaphore.ss_Owner), 0)?;
        self.new_list(semaphore + field!(SignalSemaphore.ss_WaitQueue).offset)
    }

    pub async fn obtain_semaphore(&self, semaphore: u32, shared: bool) -> Result<()> {
        obtain(self, semaphore, shared, true).await
    }

    pub fn release_semaphore(&self, semaphore: u32) -> Result<()> {
        let owner = self.get(semaphore, field!(SignalSemaphore.ss_Owner))?;
        let depth = self.get(semaphore, field!(SignalSemaphore.ss_NestCount))?;
        if depth == 0 || owner != 0 && owner != self.task().address {
            return Rule::BadRelease.broken(format!(
                "the task does not hold the semaphore at {semaphore:#x}"
            ));
        }
        self.release(HELD, semaphore);
        add_to_counts(self, semaphore, -1, -1)?;
        if depth > 1 {
            return Ok(());
        }
        self.set(semaphore, field!(SignalSemaphore.ss_Owner), 0)?;
        let mut still_waiting = Vec::new();
        for waiter in self.with(|all: &mut Waiters| std::mem::take(&mut all.0)) {
            if waiter.semaphore == semaphore && try_take(self, waiter)? {
                add_to_counts(self, semaphore, 0, -1)?;
                dequeue(self, waiter)?;
                self.note_event(format_args!("granted {semaphore} {}", waiter.task));
                self.signal(waiter.task, constant!(SIGF_SINGLE))?;
            } else {
                still_waiting.push(waiter);
            }
        }
        self.with(|all: &mut Waiters| all.0 = still_waiting);
        Ok(())
    }
}

/// Forgets that a task which is ending waits for a semaphore.
pub fn forget_task(sim: &Sim, task: u32) -> Result<()> {
    let gone =
        sim.with(|all: &mut Waiters| Vec::from_iter(all.0.extract_if(.., |it| it.task == task)));
    gone.into_iter().try_for_each(|it| dequeue(sim, it))
}
