//! A TCP connection through `bsdsocket.library`. It belongs to the task that opened it, and any
//! call that waits ends at that task's Ctrl-C.

use core::ptr::NonNull;

use amiga_sys::{AF_INET, ECONNREFUSED, SOCK_STREAM, SocketIFace, sockaddr_in};

use crate::ledger::{Held, Order};
use crate::library::Library;
use crate::sleep;
use crate::text;

/// Why a connection failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketError {
    /// No TCP/IP stack is running.
    NoStack,
    UnknownHost,
    Refused,
    /// The stack's `errno`.
    Other(i32),
}

pub struct Socket {
    _open: Held,
    number: i32,
    library: Library<SocketIFace>,
}

impl Socket {
    pub fn connect(host: &str, port: u16) -> Result<Self, SocketError> {
        // SAFETY: that is its main interface. Each call gets memory of the size that it is told,
        // and the socket is closed once, before the library.
        unsafe {
            let library = Library::<SocketIFace>::open(c"bsdsocket.library", 4)
                .map_err(|_| SocketError::NoStack)?;
            let mut address: sockaddr_in = core::mem::zeroed();
            address.sin_len = size_of::<sockaddr_in>() as u8;
            address.sin_family = AF_INET as u8;
            address.sin_port = port.to_be();
            address.sin_addr.s_addr = resolve(*library, host).ok_or(SocketError::UnknownHost)?;

            let number = library.socket(AF_INET as i32, SOCK_STREAM as i32, 0);
            if number < 0 {
                return Err(SocketError::Other(library.Errno()));
            }
            let close = |[library, number, _]: [u32; 3]| {
                SocketIFace(NonNull::new_unchecked(library as *mut _)).CloseSocket(number as i32);
            };
            let open = Held::new(
                Order::Passive,
                [library.0.as_ptr() as u32, number as u32, 0],
                close,
            );
            let socket = Self {
                _open: open.map_err(|_| SocketError::NoStack)?,
                number,
                library,
            };
            let (length, address) = (address.sin_len.into(), (&raw mut address).cast());
            match sleep::long(|| socket.library.connect(number, address, length)) {
                0 => Ok(socket),
                _ => Err(socket.error()),
            }
        }
    }

    pub fn send(&self, mut bytes: &[u8]) -> Result<(), SocketError> {
        while !bytes.is_empty() {
            let start = bytes.as_ptr().cast_mut().cast();
            // SAFETY: the call only reads that many bytes.
            let sent = sleep::long(|| unsafe {
                self.library.send(self.number, start, bytes.len() as i32, 0)
            });
            bytes = bytes
                .get(sent as usize..)
                .filter(|_| sent > 0)
                .ok_or_else(|| self.error())?;
        }
        Ok(())
    }

    fn error(&self) -> SocketError {
        // SAFETY: the library is open.
        match unsafe { self.library.Errno() } {
            errno if errno as u32 == ECONNREFUSED => SocketError::Refused,
            errno => SocketError::Other(errno),
        }
    }
}

/// The host's address, in network order.
unsafe fn resolve(library: SocketIFace, host: &str) -> Option<u32> {
    if let Ok(address) = host.parse::<core::net::Ipv4Addr>() {
        return Some(address.to_bits().to_be());
    }
    let host = text::c_string(host);
    // SAFETY: the library is open, and its answer is valid until its next call.
    unsafe {
        let entry = library
            .gethostbyname(host.as_ptr().cast_mut().cast())
            .as_ref()?;
        let first = *{ entry.h_addr_list }.as_ref()?;
        (entry.h_length == 4 && !first.is_null()).then(|| first.cast::<u32>().read_unaligned())
    }
}
