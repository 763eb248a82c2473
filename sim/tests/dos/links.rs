//! The two ways out of the machine: a socket and the serial line.

use crate::sim;
use hieronymus_tests::{Drawer, Sim};
use std::io::Read;
use std::net::TcpListener;

/// Runs `body` with a socket `s`, and the `address` of the local port in the first argument.
fn with_socket(port: u16, body: &str) -> Sim {
    let body = format!(
        r#"ISocket = open_interface("bsdsocket.library", 4);
        struct sockaddr_in address = {{.sin_len = sizeof address, .sin_family = AF_INET, .sin_port = number(argv[1])}};
        memcpy(&address.sin_addr, *(APTR *)((struct hostent *)SOCKET(gethostbyname, "localhost"))->h_addr_list, 4);
        CHECK(*(int32 *)&address.sin_addr == SOCKET(inet_addr, "127.0.0.1"));
        int32 s = SOCKET(socket, AF_INET, SOCK_STREAM, 0);
        {body}
        CHECK(SOCKET(CloseSocket, s) == 0);
        close_interface(ISocket);"#
    );
    let mut declarations = String::from(
        "static char *ISocket;\n#define SOCKET(method, ...) \
        (*(int32 (**)(APTR, ...))(ISocket + SLOT_##method))(ISocket, ##__VA_ARGS__)\n",
    );
    for method in hieronymus_sim::abi::methods("bsdsocket.library", "main") {
        declarations += &format!("#define SLOT_{} {}\n", method.name, method.offset);
    }
    sim(&declarations, &body).arg(&port.to_string())
}

fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

#[test]
fn what_is_sent_reaches_a_real_socket() {
    let (listener, port) = listener();
    let body = r#"
        int32 on = 1, error = -1;
        uint32 ready = 1 << s, size = 4;
        CHECK(SOCKET(send, s, "early", 5, 0) == -1 && SOCKET(Errno) == ENOTCONN);
        CHECK(SOCKET(IoctlSocket, s, FIONBIO, &on) == 0);
        CHECK(SOCKET(setsockopt, s, IPPROTO_TCP, TCP_NODELAY, &on, 4) == 0);
        CHECK(SOCKET(connect, s, (APTR)&address, sizeof address) == -1 && SOCKET(Errno) == EINPROGRESS);
        CHECK(SOCKET(WaitSelect, s + 1, NULL, &ready, NULL, NULL, NULL) == 1 && ready == 1 << s);
        CHECK(SOCKET(getsockopt, s, SOL_SOCKET, SO_ERROR, &error, (APTR)&size) == 0 && error == 0);
        CHECK(SOCKET(send, s, "hello", 5, 0) == 5);"#;
    with_socket(port, body).run().success();
    let mut received = String::new();
    listener
        .accept()
        .unwrap()
        .0
        .read_to_string(&mut received)
        .unwrap();
    assert_eq!(received, "hello");
}

#[test]
fn a_closed_port_refuses_and_an_unknown_name_is_not_found() {
    let port = listener().1;
    let body = r#"
        CHECK(SOCKET(connect, s, (APTR)&address, sizeof address) == -1 && SOCKET(Errno) == ECONNREFUSED);
        CHECK(!SOCKET(gethostbyname, "pc.invalid") && SOCKET(inet_addr, "pc") == INADDR_NONE);"#;
    with_socket(port, body).run().success();
}

#[test]
fn ctrl_c_ends_a_send_that_the_peer_does_not_read() {
    let (_listener, port) = listener();
    let body = r#"
        static char block[1 << 20];
        CHECK(SOCKET(connect, s, (APTR)&address, sizeof address) == 0);
        while (SOCKET(send, s, block, sizeof block, 0) > 0) {}
        CHECK(SOCKET(Errno) == EINTR && IDOS->CheckSignal(SIGBREAKF_CTRL_C));"#;
    with_socket(port, body).break_at(0.3).run().success();
}

#[test]
fn the_serial_line_is_a_terminal_that_passes_every_byte_at_its_speed() {
    let body = r#"
        static uint8 bytes[11520];
        for (int i = 0; i < sizeof bytes; i++) bytes[i] = i;
        BPTR line = IDOS->Open("SER:115200/8N1/FLOW=NONE", MODE_NEWFILE);
        CHECK(!IDOS->Open("SER:", MODE_OLDFILE) && !IDOS->IsFileSystem("SER:"));
        struct DateStamp before, after;
        IDOS->DateStamp(&before);
        CHECK(IDOS->Write(line, bytes, sizeof bytes) == sizeof bytes);
        IDOS->DateStamp(&after);
        int32 ticks = (after.ds_Tick - before.ds_Tick + 3000) % 3000;
        CHECK(ticks == 50 || ticks == 51);
        IDOS->Close(line);

        line = IDOS->Open("SER:", MODE_NEWFILE);
        IDOS->DateStamp(&before);
        IDOS->Write(line, bytes, 960);
        IDOS->DateStamp(&after);
        ticks = (after.ds_Tick - before.ds_Tick + 3000) % 3000;
        CHECK(ticks == 50 || ticks == 51);
        IDOS->Close(line);"#;
    let drawer = Drawer::new();
    let link = drawer.path("line");
    let sim = sim("", body).option("--serial", link.display());
    let mut child = sim.command().spawn().unwrap();
    while !link.exists() && child.try_wait().unwrap().is_none() {
        std::thread::yield_now();
    }
    let mut received = vec![0; 11520 + 960];
    std::fs::File::open(&link)
        .unwrap()
        .read_exact(&mut received)
        .unwrap();
    assert!(child.wait().unwrap().success());
    assert!(
        received[..11520]
            .iter()
            .enumerate()
            .all(|(index, &byte)| byte == index as u8)
    );
}
