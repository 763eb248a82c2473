//! What happens at a gate: a call begins, or guest code comes back to the handler that called it.

use super::library::{Allowed, Args, Call};
use super::stubs::FRAME;
use super::thread::{Activation, Thread};
use super::{Owner, Sim};
use crate::abi::{constant, field};
use crate::rule::{Result, Rule};
use std::task::{Context, Poll, Waker};

impl Sim {
    pub(super) fn enter_gate(&self, thread: &Thread) -> Result<()> {
        let (gate, stack_pointer) = (thread.pc.get(), self.register(1));
        thread.in_guest.set(false);
        if self.resume_caller(thread, gate, stack_pointer) {
            return Ok(());
        }
        let call = self.kickstart.gates.borrow().get(&gate).cloned();
        let call = call.ok_or_else(|| {
            Rule::BadArgument.fault("an entry function returned with another stack pointer")
        })?;
        // The caller's stack arguments lie above the stub's frames, and above the first two words
        // of the caller's frame.
        let frames = if call.works_inside { 2 } else { 1 };
        let args = Args {
            registers: std::array::from_fn(|index| self.register(3 + index)),
            stack: stack_pointer + frames * FRAME + 8,
            first: call.takes_interface.into(),
        };
        let mode = thread.mode.get();
        let mut handler = &call.handler;
        if mode.owner == Owner::Profiler {
            self.check_context(thread, &call)?;
            self.stats.os_calls.update(|calls| calls + 1);
            if let Some(failure) = &call.failure
                && self.is_to_fail(call.name, stack_pointer + (frames - 1) * FRAME)
            {
                handler = failure;
            }
        }
        self.note_call(call.name, args);
        thread.owed.set(call.cost);
        thread.activations.borrow_mut().push(Activation {
            handler: Some(handler(self.clone(), args)),
            name: call.name,
            gate,
            mode,
            callout: None,
        });
        Ok(())
    }

    /// Finds the handler whose callout has returned, if one has.
    fn resume_caller(&self, thread: &Thread, gate: u32, stack_pointer: u32) -> bool {
        let mut activations = thread.activations.borrow_mut();
        let returned = activations.iter().rposition(|activation| {
            let callout = activation.callout;
            callout.is_some_and(|callout| {
                (callout.gate, callout.stack_pointer) == (gate, stack_pointer)
            })
        });
        if let Some(index) = returned {
            activations.truncate(index + 1);
            activations[index].callout = None;
            return true;
        }
        // A `longjmp` out of a hook abandons the call that called the hook.
        let stack = || self.stack_bounds(self.task().address);
        while let Some(Activation {
            callout: Some(callout),
            mode,
            ..
        }) = activations.last()
            && callout.gate != self.launcher_gate()
            && (stack().start..stack_pointer).contains(&callout.stack_pointer)
            && stack().contains(&stack_pointer)
        {
            thread.mode.set(*mode);
            activations.pop();
        }
        false
    }

    fn check_context(&self, thread: &Thread, call: &Call) -> Result<()> {
        let name = call.name;
        if thread.is_interrupt && call.allowed > Allowed::Interrupt {
            return Rule::CallInInterrupt.broken(format!("{name} is not for interrupts"));
        }
        if let Some(caller) = thread.mode.get().no_wait
            && call.allowed > Allowed::NoWait
        {
            return Rule::CallInHook.broken(format!(
                "{name} may wait, and the hook of {caller} must not"
            ));
        }
        if call.allowed == Allowed::Process && !self.is_process(self.task().address) {
            return Rule::CallInTask.broken(format!("{name} needs a process"));
        }
        if call.needs_supervisor && !thread.supervisor.get() {
            return Rule::CallInUserMode.broken(format!("{name} needs supervisor mode"));
        }
        Ok(())
    }

    pub fn is_process(&self, task: u32) -> bool {
        self.memory.peek(task, field!(Node.ln_Type)) == constant!(NT_PROCESS)
    }

    /// Lets the innermost handler run until it pauses or returns. Returns whether that was the
    /// end of the thread's body.
    pub(super) fn poll(&self, thread: &Thread) -> Result<bool> {
        let mut activations = thread.activations.borrow_mut();
        let innermost = activations.last_mut().expect("a thread has its body");
        let mut handler = innermost
            .handler
            .take()
            .expect("a handler is polled once at a time");
        let (name, gate, mode) = (innermost.name, innermost.gate, innermost.mode);
        drop(activations);
        let polled = handler
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()));
        let mut activations = thread.activations.borrow_mut();
        match polled {
            // There is no activation left if the handler has removed its own task.
            Poll::Pending => {
                _ = activations
                    .last_mut()
                    .map(|last| last.handler = Some(handler))
            }
            Poll::Ready(Err(mut fault)) => {
                if !name.is_empty() {
                    fault.detail = format!("{name}: {}", fault.detail);
                }
                return Err(fault);
            }
            Poll::Ready(Ok(_)) if activations.len() <= 1 => return Ok(true),
            Poll::Ready(Ok(result)) => {
                activations.pop();
                if mode.owner != Owner::Profiler {
                    self.note_event(format_args!("return {name} {result}"));
                }
                self.set_register(3, result);
                thread.pc.set(gate + 4);
                thread.mode.set(mode);
                thread.in_guest.set(true);
            }
        }
        Ok(false)
    }
}
