//! Stripped libraries that are named from their XML descriptions, and files that name nothing.

use hieronymus_tests::{Drawer, Guest};

use crate::guests::{c, spinner};

/// As many as AmiSSL has.
const SLOTS: usize = 5372;

fn description(library: &str, interface: &str) -> String {
    let methods = String::from_iter((0..SLOTS).map(|slot| format!("<method name='F{slot}'/>\n")));
    format!(
        "<library name='{library}' openname='{library}.library'>
        <interface name='{interface}' version='1.0'>{methods}</interface></library>"
    )
}

/// With `client`, which calls slot 5000 of `tls_v362.library` 100 times.
fn with_library() -> Drawer {
    let slots = Vec::from_iter((4..SLOTS).map(|slot| if slot == 5000 { "work" } else { "rest" }));
    let library = format!(
        "#include \"library.h\"
        static int32 work(void) {{ for (volatile int i = 0; i < 20000; i++) {{}} return 1; }}
        static int32 rest(void) {{ return 0; }}
        LIBRARY(\"tls_v362.library\", 1, {})",
        slots.join(",")
    );
    let client = r#"int main(void) {
        APTR tls = open_interface("tls_v362.library", 1);
        for (int i = 0; i < 100; i++) METHOD(tls, 4996)(tls);
        return 0;
    }"#;
    let drawer = Drawer::new();
    drawer
        .install(
            &Guest::c("tls_v362.library", &library)
                .library()
                .strip()
                .build(),
        )
        .install(&c("client", client).build())
        .write("sdk/tls.xml", description("tls", "main"));
    drawer
}

#[test]
fn a_late_slot_of_a_library_with_a_version_in_its_name_is_named_and_counted() {
    let drawer = with_library();
    for symbols in ["sdk", "sdk/tls.xml"] {
        let line = format!("profile run=client format=folded symbols={symbols}");
        let run = drawer.sim().args(&line).run().success();
        assert!(
            run.folded().self_share("tls_v362.library`F5000") > 0.9,
            "{run}"
        );
        assert!(!run.stderr.contains("tls.xml"), "{run}");
    }
    let line = "profile run=client symbols=sdk count=tls_v362.library/F5000";
    let run = drawer.sim().args(line).run().success();
    let is_count = |line: &str| line.trim_start().starts_with("100 ") && line.contains("F5000");
    assert!(run.stdout.lines().any(is_count), "{run}");
}

#[test]
fn a_file_that_is_given_and_not_used_gets_its_reason_on_both_machines() {
    let drawer = with_library();
    (drawer.sim().args("profile run=client to=a.rec").run()).success();
    let client = drawer.read("client");
    drawer
        .write("ssl.xml", description("ssl", "main"))
        .write("extra.xml", description("tls", "extra"))
        .write("copy", &client)
        .write("client.debug.old", spinner("client").build().bytes())
        .write("stranger", spinner("stranger").build().bytes())
        .write("client.map", "");
    for (file, reason) in [
        ("ssl.xml", "not used: it describes ssl.library, which"),
        ("extra.xml", "not used: it describes none of the interfaces"),
        ("copy", "not needed: the sampled code of client"),
        ("client.map", "not needed: the sampled code of client"),
        ("client.debug.old", "not used: it is from another build"),
        ("stranger", "not used: it belongs to none"),
    ] {
        let on_the_amiga = drawer.sim().args(&format!("report a.rec symbols={file}"));
        for run in [
            on_the_amiga.run(),
            drawer.host(["report", "a.rec", "--symbols", "client", "--symbols", file]),
        ] {
            run.success().notes(&format!("{file} was {reason}"));
        }
    }
}
