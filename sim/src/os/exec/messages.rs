//! Message ports, messages and software interrupts.

use crate::abi::{Field, constant, field};
use crate::kernel::PUBLIC;
use crate::kernel::interrupts::Cause;
use crate::{Args, Library, Owner, Result, Sim, cost};

pub fn add_calls(exec: &mut Library) {
    exec.call("PutMsg", cost::LIGHT, async |sim, args| {
        sim.put_message(args[0], args[1]).map(|()| 0)
    })
    .in_interrupts();
    exec.call("ReplyMsg", cost::LIGHT, async |sim, args| {
        sim.reply_message(args[0]).map(|()| 0)
    })
    .in_interrupts();
    exec.call("GetMsg", cost::LIGHT, async |sim, args| {
        Ok(sim.remove_head(messages(args[0]))?.unwrap_or(0))
    })
    .in_interrupts();
    exec.call("WaitPort", cost::LIGHT, async |sim, args| {
        loop {
            match sim.next_node(messages(args[0]))? {
                Some(message) => return Ok(message),
                None => sim.wait_on_port(args[0]).await?,
            }
        }
    });
    exec.call("Cause", cost::LIGHT, async |sim, args| {
        sim.cause(args[0], Cause::Software).map(|()| 0)
    })
    .in_interrupts();
    exec.call("AddPort", cost::MODERATE, async |sim, args| {
        sim.set(args[0], field!(Node.ln_Type), constant!(NT_MSGPORT))?;
        sim.new_list(messages(args[0]))?;
        sim.make_public(field!(ExecBase.PortList), args[0])
            .map(|()| 0)
    })
    .never_waits();
    add_public_calls(exec, ["FindPort", "RemPort"], field!(ExecBase.PortList));
}

/// Adds the calls that find a node in one of exec's public lists, and remove it.
pub fn add_public_calls(exec: &mut Library, [find, remove]: [&'static str; 2], list: Field) {
    exec.call(find, cost::MODERATE, async move |sim: &Sim, args: Args| {
        Ok(sim
            .find_name(sim.exec_list(list), &sim.read_string(args[0])?)?
            .unwrap_or(0))
    })
    .never_waits();
    exec.call(remove, cost::LIGHT, async |sim, args| {
        sim.release(PUBLIC, args[0]);
        sim.remove_node(args[0]).map(|()| 0)
    })
    .never_waits();
}

fn messages(port: u32) -> u32 {
    port.wrapping_add(field!(MsgPort.mp_MsgList).offset)
}

impl Sim {
    /// Sets up a port that signals a task.
    pub fn init_port(&self, port: u32, task: u32, signal_bit: u32) -> Result<()> {
        self.set(port, field!(Node.ln_Type), constant!(NT_MSGPORT))?;
        self.set(port, field!(MsgPort.mp_Flags), constant!(PA_SIGNAL))?;
        self.set(port, field!(MsgPort.mp_SigBit), signal_bit)?;
        self.set(port, field!(MsgPort.mp_SigTask), task)?;
        self.new_list(messages(port))
    }

    /// Adds a port or a semaphore to its list in `ExecBase`.
    pub fn make_public(&self, list: Field, node: u32) -> Result<()> {
        self.hold(PUBLIC, node, self.node_name(node)?.unwrap_or_default());
        self.enqueue(self.exec_list(list), node)
    }

    /// Takes a port or a semaphore off its public list, if it is on it.
    pub fn make_private(&self, node: u32) -> Result<()> {
        if self.release(PUBLIC, node) {
            self.remove_node(node)
        } else {
            Ok(())
        }
    }

    pub fn put_message(&self, port: u32, message: u32) -> Result<()> {
        self.set(message, field!(Node.ln_Type), constant!(NT_MESSAGE))?;
        self.deliver(port, message, Cause::Software)
    }

    pub fn reply_message(&self, message: u32) -> Result<()> {
        self.reply_message_as(message, Cause::Software)
    }

    /// Replies to a message. `cause` is that of the software interrupt, if the port has one.
    pub fn reply_message_as(&self, message: u32, cause: Cause) -> Result<()> {
        let port = self.get(message, field!(Message.mn_ReplyPort))?;
        let kind = if port == 0 {
            constant!(NT_FREEMSG)
        } else {
            constant!(NT_REPLYMSG)
        };
        self.set(message, field!(Node.ln_Type), kind)?;
        if port == 0 {
            Ok(())
        } else {
            self.deliver(port, message, cause)
        }
    }

    /// The `Interrupt` that a message to this port causes, if it causes one.
    pub fn port_interrupt(&self, port: u32) -> Result<Option<u32>> {
        let action = self.get(port, field!(MsgPort.mp_Flags))? & constant!(PF_ACTION);
        let target = self.get(port, field!(MsgPort.mp_SigTask))?;
        Ok((action == constant!(PA_SOFTINT) && target != 0).then_some(target))
    }

    fn deliver(&self, port: u32, message: u32, cause: Cause) -> Result<()> {
        self.add_tail(messages(port), message)?;
        if let Some(interrupt) = self.port_interrupt(port)? {
            return self.cause(interrupt, cause);
        }
        let action = self.get(port, field!(MsgPort.mp_Flags))? & constant!(PF_ACTION);
        let task = self.get(port, field!(MsgPort.mp_SigTask))?;
        // A port that a neighbour has left behind breaks no rule: only the profiler is under test.
        let abandoned = || self.find_task(task).is_none() && self.owner_of(port) != Owner::Profiler;
        if action != constant!(PA_SIGNAL) || task == 0 || abandoned() {
            return Ok(());
        }
        self.signal(task, self.port_signal(port)?)
    }

    fn port_signal(&self, port: u32) -> Result<u32> {
        Ok(1 << (self.get(port, field!(MsgPort.mp_SigBit))? % 32))
    }

    /// Waits for a port's signal.
    pub async fn wait_on_port(&self, port: u32) -> Result<()> {
        self.wait_signals(self.port_signal(port)?).await.map(drop)
    }

    fn cause(&self, interrupt: u32, cause: Cause) -> Result<()> {
        self.set(interrupt, field!(Node.ln_Type), constant!(NT_SOFTINT))?;
        self.raise(interrupt, cause);
        Ok(())
    }
}
