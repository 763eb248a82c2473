//! A shell that we have started and that may outlive us: whether it has ended, and how.
//!
//! DOS gives the return code in a death message. The message and its port are one block of memory,
//! and the port signals nobody, so the shell needs nothing else of ours. If we leave first, we take
//! the message back out of the shell's `pr_DeathMessage`. If that fails, the block is never freed.

use core::ffi::c_void;
use core::ptr::{self, NonNull};

use amiga_sys::{
    AVT_ClearWithValue, AVT_Type, DeathMessage, END, MEMF_SHARED, MsgPort, NT_MSGPORT, PA_IGNORE,
    Process, TS_CRASHED, tag,
};

use super::dos;
use crate::ledger::{Held, Order};
use crate::system::{Forbid, exec};
use crate::{Error, Result, hook};

/// How many ticks of 20 ms a shell gets to send its message once DOS no longer lists it.
const MESSAGE_TICKS: u32 = 5;

#[repr(C)]
struct Block {
    message: DeathMessage,
    port: MsgPort,
    /// The shell that has the message, or 0.
    process_id: u32,
}

/// A death message that has not been given to a shell yet.
pub(super) struct ExitNotice {
    block: *mut Block,
    _held: Held,
}

impl ExitNotice {
    pub fn new() -> Result<Self> {
        let tags = [tag(AVT_Type, MEMF_SHARED), tag(AVT_ClearWithValue, 0), END];
        // SAFETY: the tag list is whole, the block is new, and `release` gets it once.
        unsafe {
            let block = exec().AllocVecTagList(size_of::<Block>() as u32, tags.as_ptr());
            let block = NonNull::new(block.cast::<Block>()).ok_or(Error::Memory)?;
            let (block, port) = (block.as_ptr(), &raw mut (*block.as_ptr()).port);
            (*port).mp_Node.ln_Type = NT_MSGPORT as u8;
            (*port).mp_Flags = PA_IGNORE as u8;
            exec().NewList(&raw mut (*port).mp_MsgList);
            (*block).message.dm_Msg.mn_ReplyPort = port;
            (*block).message.dm_Msg.mn_Length = size_of::<DeathMessage>() as u16;
            let held = Held::new(Order::Passive, [block as u32, 0, 0], release)?;
            Ok(Self { block, _held: held })
        }
    }

    pub fn message(&self) -> *const DeathMessage {
        self.block.cast()
    }

    pub fn sent_with(self, process_id: u32) -> Child {
        // SAFETY: the block is held, and DOS touches only the message and the port.
        unsafe { (*self.block).process_id = process_id };
        Child {
            process_id,
            notice: self,
        }
    }
}

/// A shell that runs a command.
pub struct Child {
    pub process_id: u32,
    notice: ExitNotice,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Running,
    /// The process with this id has crashed: the shell, or a process that the shell has started.
    Crashed(u32),
    Ended,
}

#[derive(Clone, Copy)]
pub struct Exit {
    pub return_code: i32,
    /// The shell's last `IoErr()`.
    pub error: i32,
}

impl Child {
    pub fn status(&self) -> Status {
        let (mut is_listed, mut crashed) = (false, None);
        scan(|process| {
            // SAFETY: no process ends during the scan.
            let process = unsafe { &*process };
            let (id, parent) = (process.pr_ProcessID, process.pr_ParentID);
            is_listed |= id == self.process_id;
            if [id, parent].contains(&self.process_id)
                && u32::from(process.pr_Task.tc_State) == TS_CRASHED
            {
                crashed = Some(id);
            }
        });
        match is_listed {
            true => crashed.map_or(Status::Running, Status::Crashed),
            false => Status::Ended,
        }
    }

    /// How the shell has ended, once it has; `None` if it has sent no message.
    pub fn exit(&self) -> Option<Exit> {
        let block = self.notice.block;
        // SAFETY: the block is held, and DOS is done with a message that has come back.
        unsafe {
            wait_for_message(block).then(|| Exit {
                return_code: (*block).message.dm_ReturnCode,
                error: (*block).message.dm_Result2,
            })
        }
    }
}

fn scan(mut visit: impl FnMut(*mut Process)) {
    let mut body = |process: *mut c_void| {
        visit(process.cast());
        0
    };
    // SAFETY: the hook starts no process.
    hook::with(1, &mut body, |hook| unsafe {
        dos().ProcessScan(hook, ptr::null(), 0)
    });
}

/// Waits a few ticks for the death message. Returns whether it has come back.
unsafe fn wait_for_message(block: *mut Block) -> bool {
    let has_come = || {
        let _forbid = Forbid::new();
        // SAFETY: the caller holds the block. The node after a list's last has no successor.
        unsafe { !(*(*block).port.mp_MsgList.lh_Head).ln_Succ.is_null() }
    };
    for _ in 0..MESSAGE_TICKS {
        if !has_come() {
            // SAFETY: we are a process.
            unsafe { dos().Delay(1) };
        }
    }
    has_come()
}

unsafe fn release([block, ..]: [u32; 3]) {
    let block = block as *mut Block;
    // SAFETY: the block is ours. It is freed only once no process has the message.
    unsafe {
        let mut is_free = (*block).process_id == 0;
        if !is_free {
            scan(|process| {
                let _forbid = Forbid::new();
                if ptr::eq((*process).pr_DeathMessage.cast(), block) {
                    (*process).pr_DeathMessage = ptr::null_mut();
                    is_free = true;
                }
            });
        }
        if is_free || wait_for_message(block) {
            exec().FreeVec(block.cast());
        }
    }
}
