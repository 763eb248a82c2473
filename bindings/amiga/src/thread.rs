//! Further tasks that run the program's code. Each has ended before its owner is gone.

use alloc::boxed::Box;
use core::cell::Cell;
use core::ffi::{CStr, c_void};
use core::mem::ManuallyDrop;
use core::ptr::NonNull;

use amiga_sys::{
    AT_Param1, CT_LockStack, DeathMessage, END, MsgPort, NP_Child, NP_LockStack, NP_Name,
    NP_NotifyOnDeathMessage, NP_Priority, NP_StackSize, NP_Start, NP_UserData, NP_WindowPtr, TRUE,
    Task, tag, tag_pointer,
};

use crate::dos::{self, dos};
use crate::fault::{self, Fault};
use crate::ledger::{Held, Order};
use crate::memory::Locked;
use crate::port::Port;
use crate::signal::{Handshake, Signals, Waker};
use crate::system::{Forbid, System, exec, system};
use crate::{Error, Result};

/// A DOS process that runs a closure. It is asked to end by Ctrl-C, which it must heed.
pub struct Process {
    _running: Held,
    task: *mut Task,
    job: Box<Job>,
    _death: Locked<DeathMessage>,
    _stack: crate::heap::Charge,
    port: Port,
}

/// The task that has spawned this process.
pub struct Parent(Waker);

impl Parent {
    /// Sends it the process's [`signals`](Process::signals).
    pub fn tell(&self) {
        self.0.wake(system());
    }
}

type Body = dyn FnOnce(&Parent) + Send;

struct Job {
    body: Cell<Option<Box<Body>>>,
    fault: Cell<Option<Fault>>,
    parent: Parent,
}

impl Process {
    pub fn spawn(
        name: &CStr,
        priority: i8,
        stack_bytes: u32,
        body: impl FnOnce(&Parent) + Send + 'static,
    ) -> Result<Self> {
        let port = Port::new()?;
        // SAFETY: a message is only numbers and pointers, which may all be zero.
        let mut message: DeathMessage = unsafe { core::mem::zeroed() };
        message.dm_Msg.mn_ReplyPort = port.as_ptr();
        message.dm_Msg.mn_Length = size_of::<DeathMessage>() as u16;
        let death = Locked::new(message)?;
        // SAFETY: the parent waits for the process to end.
        let parent = Parent(unsafe { Waker::new(system().this_task(), port.signals()) });
        let job = Box::new(Job {
            body: Cell::new(Some(Box::new(body))),
            // DOS may start a process, and then find no memory for its stack.
            fault: Cell::new(Some(Fault::OutOfMemory)),
            parent,
        });
        let tags = [
            tag_pointer(NP_Start, Self::enter as *const ()),
            tag_pointer(NP_Name, name.as_ptr()),
            tag(NP_Priority, priority as u32),
            tag(NP_StackSize, stack_bytes),
            tag(NP_LockStack, TRUE),
            tag(NP_Child, TRUE),
            tag(NP_WindowPtr, dos::NO_REQUESTERS),
            tag_pointer(NP_UserData, &raw const *job),
            tag_pointer(NP_NotifyOnDeathMessage, death.as_ptr()),
            END,
        ];
        // SAFETY: the job, the message and the port outlive the process, because `end` waits.
        unsafe {
            let task = dos().CreateNewProc(tags.as_ptr()).cast::<Task>();
            if task.is_null() {
                return Err(Error::Memory);
            }
            let words = [task as u32, port.as_ptr() as u32, 0];
            let running = Held::new(Order::Task, words, Self::end)?;
            Ok(Self {
                _running: running,
                task,
                job,
                _death: death,
                _stack: crate::heap::Charge::new(stack_bytes),
                port,
            })
        }
    }

    unsafe extern "C" fn enter() -> i32 {
        // SAFETY: `spawn` put the job there, and the parent leaves it alone until we have ended.
        let job = unsafe { &*(*system().this_task()).tc_UserData.cast::<Job>() };
        // SAFETY: the body shares only what is `Send`, which no owner of a resource is.
        let run = |body: Box<Body>| unsafe { fault::catch(|| body(&job.parent)) }.err();
        job.fault.set(job.body.take().and_then(run));
        0
    }

    unsafe fn end([task, port, _]: [u32; 3]) {
        // SAFETY: the port is still held, and is this task's.
        unsafe {
            signal_if_alive(task as *mut _, port as *mut _, Signals::CTRL_C);
            exec().WaitPort(port as *mut _);
            exec().GetMsg(port as *mut _);
        }
    }

    pub fn signal(&self, signals: Signals) {
        // SAFETY: the port lives as long as `self`.
        unsafe { signal_if_alive(self.task, self.port.as_ptr(), signals) }
    }

    /// The signal that comes when the process has something to tell, or has ended.
    pub fn signals(&self) -> Signals {
        self.port.signals()
    }

    pub fn has_ended(&self) -> bool {
        // SAFETY: the port lives as long as `self`.
        unsafe { has_message(self.port.as_ptr()) }
    }

    /// Why the process ended early, once it has.
    pub fn take_fault(&self) -> Option<Fault> {
        self.has_ended().then(|| self.job.fault.take()).flatten()
    }
}

unsafe fn has_message(port: *mut MsgPort) -> bool {
    let _alone = Forbid::new();
    // SAFETY: the caller holds the port. The node after a list's last has no successor.
    unsafe { !(*(*port).mp_MsgList.lh_Head).ln_Succ.is_null() }
}

unsafe fn signal_if_alive(task: *mut Task, death_port: *mut MsgPort, signals: Signals) {
    let _alone = Forbid::new();
    // SAFETY: DOS sends the death message before it frees the process.
    unsafe {
        if !has_message(death_port) {
            exec().Signal(task, signals.bits());
        }
    }
}

/// A bare task that calls a function whenever it is woken.
pub struct WorkerTask<T> {
    _running: Held,
    task: *mut Task,
    _worker: Locked<Worker<T>>,
}

/// The task's entry. It must call [`Worker::serve`], and nothing else.
pub type Work<T> = unsafe extern "C" fn(*const Worker<T>);

/// What a [`WorkerTask`] is started with.
pub struct Worker<T> {
    data: *const T,
    stop: Handshake,
}

/// What wakes a [`WorkerTask`].
pub const WAKE: Signals = Signals::CTRL_F;

impl<T> Worker<T> {
    /// Calls `work` at each wake, which must not wait, allocate, call DOS or panic.
    ///
    /// The task holds `Forbid()` whenever it runs, since only a `Wait()` breaks it. It ends with
    /// the task, so that the program cannot unload while the task is still in its code.
    ///
    /// # Safety
    /// Only in the worker's own task, which must then end.
    #[inline]
    pub unsafe fn serve(&self, work: impl Fn(&T, System, &Forbid)) {
        let (system, alone) = (system(), ManuallyDrop::new(Forbid::new()));
        // SAFETY: the data is alive, as `spawn` was promised, and any task may wait for its signals.
        unsafe {
            let (data, exec) = (&*self.data, system.exec());
            loop {
                exec.Wait(WAKE.bits());
                if self.stop.is_asked() {
                    return self.stop.answer(system);
                }
                work(data, system, &alone);
            }
        }
    }
}

impl<T> WorkerTask<T> {
    /// # Safety
    /// `data` must be safe to use from another task while the result lives.
    pub unsafe fn spawn(
        name: &'static CStr,
        priority: i8,
        stack_bytes: u32,
        work: Work<T>,
        data: *const T,
    ) -> Result<Self> {
        let worker = Locked::new(Worker {
            data,
            stop: Handshake::new(),
        })?;
        let tags = [
            tag_pointer(AT_Param1, worker.as_ptr()),
            tag(CT_LockStack, TRUE),
            END,
        ];
        let (name, entry) = (name.as_ptr().cast(), work as *const c_void);
        // SAFETY: the worker outlives the task, because `end` waits.
        unsafe {
            let task = exec().CreateTask(name, priority.into(), entry, stack_bytes, tags.as_ptr());
            let task = NonNull::new(task).ok_or(Error::Memory)?.as_ptr();
            let running = Held::new(
                Order::Task,
                [task as u32, worker.as_ptr() as u32, 0],
                Self::end,
            )?;
            Ok(Self {
                _running: running,
                task,
                _worker: worker,
            })
        }
    }

    unsafe fn end([task, worker, _]: [u32; 3]) {
        // Without the `Forbid()` the task could see the question and end before it is signalled.
        let _alone = Forbid::new();
        // SAFETY: the worker is still held, and the task lives until it has been asked.
        unsafe {
            (*(worker as *const Worker<T>))
                .stop
                .ask(|| exec().Signal(task as *mut _, WAKE.bits()))
        }
    }

    pub fn task(&self) -> *mut Task {
        self.task
    }
}

/// This task's priority, changed until this is dropped.
pub struct Priority {
    pub before: i8,
    _held: Held,
}

impl Priority {
    /// Raises it to `priority`, if it is lower.
    pub fn at_least(priority: i8) -> Result<Self> {
        let set = |[priority, ..]: [u32; 3]| {
            // SAFETY: a task may have any priority.
            unsafe { exec().SetTaskPri(system().this_task(), priority as i8) };
        };
        // SAFETY: it is our own task.
        let before = unsafe { (*system().this_task()).tc_Node.ln_Pri };
        set([before.max(priority) as u32, 0, 0]);
        // SAFETY: `set` is always safe.
        let held = unsafe { Held::new(Order::Passive, [before as u32, 0, 0], set)? };
        Ok(Self {
            before,
            _held: held,
        })
    }
}
