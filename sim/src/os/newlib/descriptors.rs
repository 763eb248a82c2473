//! File descriptors. Each call that moves bytes is one call of DOS.

use super::headers::{
    EOF, O_APPEND, O_CREAT, O_EXCL, O_RDWR, O_TRUNC, O_WRONLY, SEEK_CUR, SEEK_END, SEEK_SET,
};
use super::program::{Descriptor, call_dos, constant_text, fail, fail_as_dos_did, with_program};
use crate::abi::{constant, field};
use crate::{Library, Result, Sim, cost};

pub fn add_calls(newlib: &mut Library) {
    newlib.call("open", cost::HEAVY, async |sim, args| {
        open(sim, args[0], args[1]).await
    });
    newlib.call("close", cost::HEAVY, async |sim, args| {
        close(sim, args[0]).await
    });
    newlib.call("read", cost::LIGHT, async |sim, args| {
        read(sim, args[0], args[1], args[2]).await
    });
    newlib.call("write", cost::LIGHT, async |sim, args| {
        write(sim, args[0], args[1], args[2]).await
    });
    newlib.call("lseek", cost::LIGHT, async |sim, args| {
        match seek(sim, args[0], args[1].cast_signed().into(), args[2]).await? {
            EOF => Ok(EOF),
            _ => position(sim, args[0]).await,
        }
    });
    newlib.call("dup", cost::LIGHT, async |sim, args| {
        match find(sim, args[0]) {
            Some(descriptor) => Ok(add(sim, descriptor)),
            None => fail(sim, constant!(EBADF), EOF),
        }
    });
    newlib.call("isatty", cost::LIGHT, async |sim, args| {
        match find(sim, args[0]) {
            Some(file) => Ok((call_dos(sim, "IsInteractive", &[file.handle]).await? != 0).into()),
            None => fail(sim, constant!(EBADF), 0),
        }
    });
}

pub fn find(sim: &Sim, number: u32) -> Option<Descriptor> {
    with_program(sim, |program| program.descriptors.get(&number).copied())
}

/// Returns the descriptor's number, which is the lowest that is free.
fn add(sim: &Sim, descriptor: Descriptor) -> u32 {
    with_program(sim, |program| {
        let free = (0..).find(|number| !program.descriptors.contains_key(number));
        let number = free.expect("there are fewer files than numbers");
        program.descriptors.insert(number, descriptor);
        number
    })
}

/// Makes the process's streams the descriptors 0, 1 and 2.
pub fn open_standard(sim: &Sim) {
    let [input, output, error] = [
        field!(Process.pr_CIS),
        field!(Process.pr_COS),
        field!(Process.pr_CES),
    ]
    .map(|field| sim.memory.peek(sim.task().address, field));
    for handle in [input, output, if error == 0 { output } else { error }] {
        let descriptor = Descriptor {
            handle,
            is_borrowed: true,
            ..Descriptor::default()
        };
        add(sim, descriptor);
    }
}

/// Returns a descriptor, or `EOF`.
pub async fn open(sim: &Sim, name: u32, flags: u32) -> Result<u32> {
    let has = |wanted| flags & wanted == wanted;
    if has(O_CREAT | O_EXCL) {
        let lock = call_dos(sim, "Lock", &[name, constant!(SHARED_LOCK)]).await?;
        if lock != 0 {
            call_dos(sim, "UnLock", &[lock]).await?;
            return fail(sim, constant!(EEXIST), EOF);
        }
    }
    let mode = match (has(O_CREAT), has(O_TRUNC)) {
        (true, true) => constant!(MODE_NEWFILE),
        (true, false) => constant!(MODE_READWRITE),
        (false, _) => constant!(MODE_OLDFILE),
    };
    let handle = call_dos(sim, "Open", &[name, mode]).await?;
    if handle == 0 {
        return fail_as_dos_did(sim, EOF);
    }
    // DOS makes a new file exclusive, and C programs expect to examine one that they have open.
    let shared = [constant!(CHANGE_FH), handle, constant!(CHANGE_MODE_SHARED)];
    call_dos(sim, "ChangeMode", &shared).await?;
    if has(O_TRUNC) && !has(O_CREAT) {
        let empty = [handle, 0, 0, constant!(OFFSET_BEGINNING)];
        call_dos(sim, "ChangeFileSize", &empty).await?;
    }
    let descriptor = Descriptor {
        handle,
        is_writable: flags & (O_WRONLY | O_RDWR) != 0,
        appends: has(O_APPEND),
        ..Descriptor::default()
    };
    Ok(add(sim, descriptor))
}

/// Opens a new file in `T:`, which is deleted when it is closed.
pub async fn open_temporary(sim: &Sim) -> Result<u32> {
    let name = constant_text(sim, &format!("T:tmp{:x}", sim.now()))?;
    let number = open(sim, name, O_RDWR | O_CREAT | O_EXCL).await?;
    with_program(sim, |program| {
        if let Some(descriptor) = program.descriptors.get_mut(&number) {
            descriptor.temporary_name = Some(name);
        }
    });
    Ok(number)
}

pub async fn close(sim: &Sim, number: u32) -> Result<u32> {
    let Some(closed) = with_program(sim, |program| program.descriptors.remove(&number)) else {
        return fail(sim, constant!(EBADF), EOF);
    };
    let has_duplicate = with_program(sim, |program| {
        (program.descriptors.values()).any(|other| other.handle == closed.handle)
    });
    if !closed.is_borrowed && !has_duplicate {
        call_dos(sim, "Close", &[closed.handle]).await?;
        if let Some(name) = closed.temporary_name {
            call_dos(sim, "Delete", &[name]).await?;
        }
    }
    Ok(0)
}

pub async fn close_all(sim: &Sim) -> Result<()> {
    for number in with_program(sim, |program| program.descriptors.clone()).into_keys() {
        close(sim, number).await?;
    }
    Ok(())
}

/// Returns how many bytes were read, or `EOF` for an error.
pub async fn read(sim: &Sim, number: u32, buffer: u32, size: u32) -> Result<u32> {
    let Some(file) = find(sim, number) else {
        return fail(sim, constant!(EBADF), EOF);
    };
    match call_dos(sim, "Read", &[file.handle, buffer, size]).await? {
        EOF => fail_as_dos_did(sim, EOF),
        count => Ok(count),
    }
}

/// Returns how many bytes were written, or `EOF` for an error.
pub async fn write(sim: &Sim, number: u32, buffer: u32, size: u32) -> Result<u32> {
    let Some(file) = find(sim, number) else {
        return fail(sim, constant!(EBADF), EOF);
    };
    if file.appends {
        seek(sim, number, 0, SEEK_END).await?;
    }
    match call_dos(sim, "Write", &[file.handle, buffer, size]).await? {
        count if count == size => Ok(count),
        count => fail_as_dos_did(sim, count),
    }
}

/// Returns 0, or `EOF` for an error.
pub async fn seek(sim: &Sim, number: u32, offset: i64, whence: u32) -> Result<u32> {
    let Some(file) = find(sim, number) else {
        return fail(sim, constant!(EBADF), EOF);
    };
    let mode = match whence {
        SEEK_SET => constant!(OFFSET_BEGINNING),
        SEEK_CUR => constant!(OFFSET_CURRENT),
        SEEK_END => constant!(OFFSET_END),
        _ => return fail(sim, constant!(EINVAL), EOF),
    };
    let arguments = [file.handle, (offset >> 32) as u32, offset as u32, mode];
    if call_dos(sim, "ChangeFilePosition", &arguments).await? != 0 {
        return Ok(0);
    }
    // C programs expect to seek past the end of a file that they write, and DOS refuses that.
    if file.is_writable && offset > 0 && call_dos(sim, "ChangeFileSize", &arguments).await? != 0 {
        let end = [file.handle, 0, 0, constant!(OFFSET_END)];
        return call_dos(sim, "ChangeFilePosition", &end).await.map(|_| 0);
    }
    fail_as_dos_did(sim, EOF)
}

/// Returns the position in the file, or `EOF` for an error.
pub async fn position(sim: &Sim, number: u32) -> Result<u32> {
    let Some(file) = find(sim, number) else {
        return fail(sim, constant!(EBADF), EOF);
    };
    call_dos(sim, "GetFilePosition", &[file.handle]).await?;
    // The low half of its 64-bit result.
    match sim.register(4) {
        EOF => fail_as_dos_did(sim, EOF),
        position => Ok(position),
    }
}
