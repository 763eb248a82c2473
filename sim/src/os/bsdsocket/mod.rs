//! `bsdsocket.library`: TCP clients, on the host's real sockets.
//!
//! The network has one host, the PC, at its loopback addresses. No other is ever contacted, and no
//! name is looked up. A socket, like the library's base, belongs to the task that opened it.

mod base;
mod transfer;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpStream};
use std::rc::Rc;

use self::base::set_errno;
use crate::abi::{constant, field, struct_size};
use crate::{Args, Fault, Library, Result, Rule, Sim, cost};

const FAILED: u32 = u32::MAX;

/// Why a call gives up: with an `errno`, or for a broken rule.
enum Failure {
    Errno(u32),
    Fault(Fault),
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

type SocketResult<T> = std::result::Result<T, Failure>;

#[derive(Clone, Default)]
struct Socket {
    task: u32,
    connection: Option<Rc<TcpStream>>,
    non_blocking: bool,
    /// The error of a non-blocking `connect`, until the program asks for it.
    error: u32,
}

#[derive(Default)]
struct Network {
    sockets: BTreeMap<u32, Socket>,
    /// The `hostent` of the PC.
    host: u32,
}

fn with_socket<T>(
    sim: &Sim,
    number: u32,
    action: impl FnOnce(&mut Socket) -> T,
) -> SocketResult<T> {
    sim.with(
        |network: &mut Network| match network.sockets.get_mut(&number) {
            Some(socket) if socket.task == sim.task().address => Ok(action(socket)),
            Some(_) => Ok(Rule::BadArgument.broken("the socket belongs to another task")?),
            None => Err(Failure::Errno(constant!(EBADF))),
        },
    )
}

fn errno_of(error: &std::io::Error) -> u32 {
    match error.kind() {
        ErrorKind::ConnectionRefused => constant!(ECONNREFUSED),
        ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted => constant!(ECONNRESET),
        ErrorKind::BrokenPipe => constant!(EPIPE),
        ErrorKind::TimedOut => constant!(ETIMEDOUT),
        ErrorKind::WouldBlock => constant!(EWOULDBLOCK),
        _ => constant!(ENETDOWN),
    }
}

async fn socket(sim: &Sim, args: Args) -> SocketResult<u32> {
    if (args[0], args[1]) != (constant!(AF_INET), constant!(SOCK_STREAM)) {
        Rule::UnmodelledCall.broken("a socket that is not for TCP")?;
    }
    let number = sim.with(|network: &mut Network| {
        let number = (0..FAILED)
            .find(|number| !network.sockets.contains_key(number))
            .unwrap_or(FAILED);
        network.sockets.insert(
            number,
            Socket {
                task: sim.task().address,
                ..Socket::default()
            },
        );
        number
    });
    sim.hold("socket", number, "");
    Ok(number)
}

async fn close(sim: &Sim, args: Args) -> SocketResult<u32> {
    with_socket(sim, args[0], |_| ())?;
    sim.with(|network: &mut Network| network.sockets.remove(&args[0]));
    sim.release("socket", args[0]);
    Ok(0)
}

/// Whether the simulated network has a host at this address.
fn is_reachable(address: Ipv4Addr) -> bool {
    address.is_loopback()
}

async fn connect(sim: &Sim, args: Args) -> SocketResult<u32> {
    let socket = with_socket(sim, args[0], |socket| socket.clone())?;
    let address = Ipv4Addr::from(sim.get(args[1], field!(sockaddr_in.sin_addr))?);
    let port = sim.get(args[1], field!(sockaddr_in.sin_port))? as u16;
    let refusals = [
        (socket.connection.is_some(), constant!(EISCONN)),
        (args[2] != struct_size!(sockaddr_in), constant!(EINVAL)),
        (
            sim.get(args[1], field!(sockaddr_in.sin_family))? != constant!(AF_INET),
            constant!(EAFNOSUPPORT),
        ),
        (!is_reachable(address), constant!(ENETUNREACH)),
    ];
    if let Some((_, errno)) = refusals.into_iter().find(|refusal| refusal.0) {
        return Err(Failure::Errno(errno));
    }
    let connection = TcpStream::connect((address, port)).and_then(|stream| {
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true).map(|()| stream)
    });
    let error = connection.as_ref().err().map_or(0, errno_of);
    with_socket(sim, args[0], |socket| {
        socket.connection = connection.ok().map(Rc::new);
        socket.error = if socket.non_blocking { error } else { 0 };
    })?;
    match error {
        _ if socket.non_blocking => Err(Failure::Errno(constant!(EINPROGRESS))),
        0 => Ok(0),
        errno => Err(Failure::Errno(errno)),
    }
}

async fn control(sim: &Sim, args: Args) -> SocketResult<u32> {
    if args[1] != constant!(FIONBIO) {
        Rule::UnmodelledCall.broken("a request other than FIONBIO")?;
    }
    let non_blocking = sim.read_u32(args[2])? != 0;
    with_socket(sim, args[0], |socket| socket.non_blocking = non_blocking).map(|()| 0)
}

/// Takes the options that make no difference on a loopback connection.
async fn set_option(sim: &Sim, args: Args) -> SocketResult<u32> {
    let known = [
        (constant!(IPPROTO_TCP), constant!(TCP_NODELAY)),
        (constant!(SOL_SOCKET), constant!(SO_SNDBUF)),
        (constant!(SOL_SOCKET), constant!(SO_KEEPALIVE)),
    ];
    if !known.contains(&(args[1], args[2])) {
        Rule::UnmodelledCall.broken(format!("the option {:#x}", args[2]))?;
    }
    sim.check_readable(args[3], args[4])?;
    with_socket(sim, args[0], |_| 0)
}

async fn get_option(sim: &Sim, args: Args) -> SocketResult<u32> {
    if (args[1], args[2]) != (constant!(SOL_SOCKET), constant!(SO_ERROR)) {
        Rule::UnmodelledCall.broken("an option other than SO_ERROR")?;
    }
    sim.write_u32(
        args[3],
        with_socket(sim, args[0], |socket| std::mem::take(&mut socket.error))?,
    )?;
    sim.write_u32(args[4], 4)?;
    Ok(0)
}

async fn host_by_name(sim: &Sim, args: Args) -> Result<u32> {
    let name = sim.read_string(args[0])?;
    let address = name.parse().ok().or(name
        .eq_ignore_ascii_case("localhost")
        .then_some(Ipv4Addr::LOCALHOST));
    let Some(address) = address else { return Ok(0) };
    // After the struct come the list of addresses, its end, and the one address.
    let host = sim.with(|network: &mut Network| network.host);
    let list = host + struct_size!(hostent);
    sim.set(host, field!(hostent.h_aliases), list + 4)?;
    sim.set(host, field!(hostent.h_addrtype), constant!(AF_INET))?;
    sim.set(host, field!(hostent.h_length), 4)?;
    sim.set(host, field!(hostent.h_addr_list), list)?;
    sim.write_u32(list, list + 8)?;
    sim.write_u32(list + 8, address.to_bits())?;
    Ok(host)
}

fn finish_call(sim: &Sim, result: SocketResult<u32>) -> Result<u32> {
    result.or_else(|failure| match failure {
        Failure::Fault(fault) => Err(fault),
        Failure::Errno(errno) => set_errno(sim, errno).map(|()| FAILED),
    })
}

/// Models a call that fails with -1 and an `errno`; `--fail-call` gives it `failure`, if any.
fn add(
    library: &mut Library,
    name: &'static str,
    failure: Option<u32>,
    handler: impl AsyncFn(&Sim, Args) -> SocketResult<u32> + 'static,
) {
    let call = library
        .call(name, cost::PACKET, async move |sim, args| {
            finish_call(sim, handler(sim, args).await)
        })
        .inside();
    if let Some(errno) = failure {
        call.may_fail_with(async move |sim, _| finish_call(sim, Err(Failure::Errno(errno))));
    }
}

pub fn install(sim: &Sim) -> Result<()> {
    let host = sim.allocate_system(struct_size!(hostent) + 12, "hostent");
    sim.set(
        host,
        field!(hostent.h_name),
        sim.allocate_string("localhost"),
    )?;
    sim.with(|network: &mut Network| network.host = host);
    let mut library =
        Library::new("bsdsocket.library", "bsdsocket.library").version((4, 307), (4, 288));
    add(&mut library, "socket", Some(constant!(ENOBUFS)), socket);
    add(&mut library, "CloseSocket", None, close);
    add(&mut library, "connect", Some(constant!(ETIMEDOUT)), connect);
    add(
        &mut library,
        "IoctlSocket",
        Some(constant!(EINVAL)),
        control,
    );
    add(
        &mut library,
        "setsockopt",
        Some(constant!(ENOPROTOOPT)),
        set_option,
    );
    add(&mut library, "getsockopt", None, get_option);
    add(
        &mut library,
        "send",
        Some(constant!(ECONNRESET)),
        transfer::send,
    );
    add(
        &mut library,
        "WaitSelect",
        Some(constant!(EINTR)),
        transfer::wait_select,
    );
    library
        .call("gethostbyname", cost::PACKET, host_by_name)
        .may_fail(0);
    library.call("inet_addr", cost::MODERATE, async |sim, args| {
        Ok(sim
            .read_string(args[0])?
            .parse()
            .map_or(constant!(INADDR_NONE), Ipv4Addr::to_bits))
    });
    base::add_calls(sim, &mut library);
    library.install(sim).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_pc_is_reachable() {
        assert!(is_reachable(Ipv4Addr::LOCALHOST));
        assert!(!is_reachable(Ipv4Addr::new(192, 0, 2, 1)) && !is_reachable(Ipv4Addr::UNSPECIFIED));
    }
}
