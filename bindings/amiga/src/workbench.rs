//! A start from Workbench, which gives a program a message in place of a command line and streams.

use alloc::string::String;
use alloc::vec::Vec;
use core::ptr::NonNull;

use amiga_sys::{IconIFace, Process, WBStartup};

use crate::dos::dos;
use crate::dos::file::File;
use crate::ledger::{Held, Order};
use crate::library::Library;
use crate::system::{exec, system};
use crate::{Result, text};

/// Workbench's message. Workbench unloads the program once it is replied.
pub struct Startup(NonNull<WBStartup>);

impl Startup {
    /// Takes Workbench's message; `None` if a shell has started the program.
    ///
    /// # Safety
    /// Call it once, from the program's first process, before DOS has used that process's port.
    pub(crate) unsafe fn take() -> Option<Self> {
        let process = system().this_task().cast::<Process>();
        // SAFETY: a program that no shell has started is sent this message, and nothing before it.
        unsafe {
            if (*process).pr_CLI != 0 {
                return None;
            }
            let port = &raw mut (*process).pr_MsgPort;
            exec().WaitPort(port);
            NonNull::new(exec().GetMsg(port).cast()).map(Self)
        }
    }

    /// # Safety
    /// All that is left to do must be to return from `_start`, without waiting.
    pub(crate) unsafe fn reply(self) {
        // SAFETY: `Forbid()` keeps Workbench from unloading us until the process's end undoes it.
        unsafe {
            exec().Forbid();
            exec().ReplyMsg(self.0.as_ptr().cast());
        }
    }

    /// The tool types of the icons that were opened with the program, the last icon first, and then
    /// the program's own. An icon that is missing has none.
    pub fn tool_types(&self) -> Result<Vec<String>> {
        let mut all = Vec::new();
        // SAFETY: the message and its locks are ours until it is replied. The current directory is
        // put back at once, and each icon is read before it is freed, once.
        unsafe {
            let icons = Library::<IconIFace>::open(c"icon.library", 50)?;
            let message = self.0.as_ref();
            for index in (0..message.sm_NumArgs as usize).rev() {
                let argument = *message.sm_ArgList.add(index);
                if argument.wa_Lock == 0 || text::c_bytes(argument.wa_Name, 1).is_empty() {
                    continue;
                }
                let before = dos().SetCurrentDir(argument.wa_Lock);
                let icon = icons.GetDiskObject(argument.wa_Name);
                dos().SetCurrentDir(before);
                if icon.is_null() {
                    continue;
                }
                let free = |[icons, icon, _]: [u32; 3]| {
                    IconIFace(NonNull::new_unchecked(icons as *mut _))
                        .FreeDiskObject(icon as *mut _);
                };
                let words = [icons.0.as_ptr() as u32, icon as u32, 0];
                let _icon = Held::new(Order::Passive, words, free)?;
                let mut next = (*icon).do_ToolTypes;
                while !next.is_null() && !(*next).is_null() {
                    all.push(text::decode(text::c_bytes(*next, usize::MAX)));
                    next = next.add(1);
                }
            }
        }
        Ok(all)
    }
}

/// While this lives the output stream is a window, which opens with the first text and stays until
/// the user closes it.
pub struct Console {
    _selected: Held,
    _file: File,
}

impl Console {
    pub fn open() -> Result<Self> {
        let file = File::open("CON:20/40/720/480/Hieronymus/AUTO/CLOSE/WAIT")?;
        // SAFETY: the stream that was there is put back before the file is closed.
        let selected = unsafe {
            let restore = |[before, ..]: [u32; 3]| {
                dos().SelectOutput(before);
            };
            Held::new(
                Order::Passive,
                [dos().SelectOutput(file.handle()), 0, 0],
                restore,
            )?
        };
        Ok(Self {
            _selected: selected,
            _file: file,
        })
    }
}
