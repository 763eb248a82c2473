//! The command line, through `ReadArgs`.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::ptr;

use amiga_sys::{DOS_RDARGS, RDAF_NOPROMPT};

use super::{dos, last_error};
use crate::ledger::{Held, Order};
use crate::{Error, Result, text};

/// Where the arguments come from.
pub enum Source<'a> {
    /// The command line. `?` shows the template and reads another line; a second `?` shows `help`.
    Shell {
        help: &'a str,
    },
    Text(&'a str),
}

/// Parses by a template of `/K` and `/S` items, plain ones, and one `/M` or `/F`.
///
/// Gives the words of each item: none if it was not given, and one empty word for a switch that was.
pub fn read(template: &str, source: Source) -> Result<Vec<Vec<String>>> {
    let mut slots = vec![0_i32; template.split(',').count()];
    let c_template = text::c_string(template);
    let words = text::c_string(&match source {
        Source::Shell { help } => help.into(),
        Source::Text(line) => alloc::format!("{line}\n"),
    });
    // SAFETY: the strings and slots outlive the two objects, which are each freed once, and the
    // results are copied before that.
    unsafe {
        let args = dos()
            .AllocDosObject(DOS_RDARGS, ptr::null())
            .cast::<amiga_sys::RDArgs>();
        if args.is_null() {
            return Err(Error::Memory);
        }
        let free = |[args, ..]: [u32; 3]| dos().FreeDosObject(DOS_RDARGS, args as *mut _);
        let _object = Held::new(Order::Passive, [args as u32, 0, 0], free)?;
        match source {
            Source::Shell { .. } => (*args).RDA_ExtHelp = words.as_ptr().cast_mut().cast(),
            Source::Text(_) => {
                (*args).RDA_Source.CS_Buffer = words.as_ptr().cast();
                (*args).RDA_Source.CS_Length = words.count_bytes() as i32;
                (*args).RDA_Flags |= RDAF_NOPROMPT as i32;
            }
        }
        // A call that fails may have attached some storage all the same.
        let free = |[args, ..]: [u32; 3]| dos().FreeArgs(args as *mut _);
        let _results = Held::new(Order::Passive, [args as u32, 0, 0], free)?;
        if dos()
            .ReadArgs(c_template.as_ptr().cast(), slots.as_mut_ptr(), args)
            .is_null()
        {
            return Err(last_error());
        }

        let word = |string: *const u8| text::decode(text::c_bytes(string, usize::MAX));
        let item = |(item, &slot): (&str, &i32)| match slot {
            0 => Vec::new(),
            _ if item.contains("/S") => vec![String::new()],
            _ if item.contains("/M") => {
                let strings = (0..).map(|index| *(slot as *const *const u8).add(index));
                strings
                    .take_while(|string| !string.is_null())
                    .map(word)
                    .collect()
            }
            _ => vec![word(slot as *const u8)],
        };
        Ok(template.split(',').zip(&slots).map(item).collect())
    }
}
