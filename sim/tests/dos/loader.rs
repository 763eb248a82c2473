use crate::{breaks, echo, guest, sim};
use hieronymus_tests::{Built, Guest, Sim};

/// `show(address)` prints what DOS tracks there.
const SHOW: &str = r#"
    static struct FindTrackedAddressMsg found;
    static char name[64];
    static int32 keep(struct Hook *hook, APTR address, struct FindTrackedAddressMsg *message) {
        memcpy(&found, message, message->ftam_Size);
        memcpy(name, message->ftam_Name, strlen(message->ftam_Name) + 1);
        return FALSE;
    }
    static void show(CONST_APTR address) {
        name[0] = 0;
        IDOS->FindTrackedAddress(address, &(struct Hook){.h_Entry = (APTR)keep});
        print("[%s]", name);
    }"#;

#[test]
fn sections_load_apart_and_still_find_each_other() {
    let data = r#"
        static const char *const words[] = {"zero", "one"};
        static int counter = 1, zeroes[2000];
        static int (*volatile call)(const char *, const char *) = strcmp;"#;
    let body = r#"
        CHECK(!call(words[argc * counter++], "one") && !zeroes[1999 * argc]++);
        CHECK((uint32)&counter >> 24 != (uint32)main >> 24 && (uint32)main >> 24 != 1);"#;
    for flags in ["-O0", "-O2", "-O2 -fPIC", "-O2 -fpic"] {
        Sim::new()
            .program(&guest("apart", data, body).flags(flags).strip().build())
            .run()
            .success();
    }
    breaks(
        "protected-access",
        sim(data, "*(volatile char *)words[argc] = 0;"),
    );
}

#[test]
fn a_file_that_is_no_program_is_refused_with_the_reason() {
    let refusal = |bytes: &[u8]| {
        let drawer = hieronymus_tests::Drawer::new();
        drawer
            .write("bad", bytes)
            .sim()
            .option("--program", drawer.path("bad").display())
            .run()
            .returns(64)
    };
    let good = echo().bytes();
    refusal(b"#!/bin/sh").notes("not a 32-bit PowerPC ELF");
    refusal(&good[..good.len() / 2]).notes("damaged");
    let mut unmarked = good.clone();
    let marker = good
        .windows(12)
        .position(|window| window == b"__amigaos4__")
        .unwrap();
    unmarked[marker] = b'x';
    refusal(&unmarked).notes("__amigaos4__");
    // The first program header follows the file's, with p_filesz at 16 and p_memsz at 20.
    for (field, size) in [(16, 0xffff_e400_u32), (20, 4), (20, 0xff00_0000)] {
        let mut corrupt = good.clone();
        corrupt[52 + field..][..4].copy_from_slice(&size.to_be_bytes());
        refusal(&corrupt).notes("program header 0 has an impossible size");
    }
}

#[test]
fn a_loaded_file_is_tracked_until_it_is_unloaded_and_its_address_is_reused() {
    let body = r#"
        APTR code, again;
        BPTR loaded = IDOS->LoadSeg("Work:echo");
        CHECK(IDOS->GetSegListInfo(loaded, TAGS(GSLI_SectionData, (uint32)&code)) == 1);
        show((char *)code + 8);
        CHECK(found.ftam_SegList == loaded && found.ftam_SegmentOffset == 8);
        print("%d/%d ", found.ftam_SegmentNumber, found.ftam_Size);
        CHECK(IDOS->RunCommand(loaded, 0, "ran 5\n", -1) == 5);
        CHECK(IDOS->UnLoadSeg(loaded));
        show(code);
        loaded = IDOS->LoadSeg("echo");
        IDOS->GetSegListInfo(loaded, TAGS(GSLI_SectionData, (uint32)&again));
        CHECK(again == code);
        IDOS->UnLoadSeg(loaded);"#;
    let run = |sim: Sim| sim.install(&echo()).run().success().stdout;
    assert_eq!(run(sim(SHOW, body)), "[Work:echo]1/48 ran\n[]");
    let other = sim(SHOW, body)
        .quirk("bare-names")
        .quirk("segment-ordinals");
    assert_eq!(run(other), "[echo]0/48 ran\n[]");
    let old = r#"show((APTR)1); show(main); print("%d", found.ftam_Size);"#;
    assert_eq!(run(sim(SHOW, old).quirk("old-kernel")), "[][Work:test]40");
    breaks(
        "leak",
        sim("", r#"IDOS->LoadSeg("echo");"#).install(&echo()),
    );
}

#[test]
fn the_tracking_hook_must_not_wait() {
    for call in [
        "IExec->AllocVecTagList(1, NULL)",
        "IDOS->Delay(1)",
        r#"print("x")"#,
    ] {
        let hook = format!("static int32 look(void) {{ {call}; return FALSE; }}");
        let body = "IDOS->FindTrackedAddress(main, &(struct Hook){.h_Entry = (APTR)look});";
        breaks("call-in-hook", sim(&hook, body));
    }
}

fn twice() -> Built {
    let source = r#"
        #include "library.h"
        int32 Twice(struct Interface *self, int32 value) { return 2 * value; }
        LIBRARY("twice.library", 3, Twice)"#;
    Guest::c("twice.library", source).library().strip().build()
}

const OPEN_TWICE: &str = r#"
    CHECK(!IExec->OpenLibrary("twice.library", 4) && !IExec->OpenLibrary("none.library", 0));
    struct Interface *twice = open_interface("twice.library", 3);
    CHECK(METHOD(twice, 0)(twice, 21) == 42);
    APTR code = METHOD(twice, 0);
    show(code);
    if (argc > 1) twice->Data.LibBase->lib_Flags |= LIBF_DELEXP;
    close_interface(twice);
    show(code);"#;

#[test]
fn a_library_loads_from_disk_and_stays_until_it_is_expunged() {
    let path = "[Work:Libs/twice.library]";
    sim(SHOW, OPEN_TWICE)
        .install(&twice())
        .run()
        .success()
        .prints(&path.repeat(2));
    sim(SHOW, OPEN_TWICE)
        .install(&twice())
        .arg("x")
        .run()
        .success()
        .prints(&format!("{path}[]"));
    let beside = sim(SHOW, OPEN_TWICE).file("twice.library", twice().bytes());
    beside.run().success().prints("[Work:twice.library]");
}

#[test]
fn the_loadseg_hook_hears_of_programs_and_libraries() {
    let hook = r#"
        static void hear(struct Hook *hook, char *name, BPTR loaded) { print("<%s>", name); }
        static struct Hook hook = {.h_Entry = (APTR)hear};"#;
    let add = "IDOS->DosControl(TAGS(DC_AddLoadSegHookW, (uint32)&hook));";
    let body = format!(
        r#"{add} IDOS->SystemTagList("echo x", NULL);
        close_interface(open_interface("twice.library", 0));
        IDOS->DosControl(TAGS(DC_RemLoadSegHookW, (uint32)&hook));"#
    );
    let run = |sim: Sim| {
        sim.install(&echo())
            .install(&twice())
            .run()
            .success()
            .stdout
    };
    assert_eq!(
        run(sim(hook, &body)),
        "<Work:echo>x\n<Work:Libs/twice.library>"
    );
    assert_eq!(run(sim(hook, &body).quirk("old-kernel")), "x\n");
    breaks("leak", sim(hook, add));
}

#[test]
fn a_dynamic_program_is_bound_to_its_shared_object() {
    let library = r#"
        #include "amiga.h"
        int shared_count = 40;
        const char *shared_text = "shared";
        static void local(void) {}
        APTR bump(void) { print("%s", shared_text); shared_count++; return local; }"#;
    let declarations = format!("{SHOW} extern int shared_count; APTR bump(void);");
    let body = "shared_count++; show(bump()); CHECK(shared_count == 42);";
    for plt in ["-msecure-plt", "-mbss-plt"] {
        let shared = Guest::c("libbump.so", library)
            .flags(plt)
            .shared_object()
            .build();
        let program = guest("dynamic", &declarations, body)
            .flags(plt)
            .link(&shared)
            .build();
        Sim::new()
            .program(&program)
            .run()
            .success()
            .prints("shared[Work:libbump.so]");
        Sim::new()
            .program(&program)
            .quirk("untracked-so")
            .run()
            .success()
            .prints("shared[]");
        let alone = sim("", "")
            .file("dynamic", program.bytes())
            .start("dynamic");
        alone.run().returns(64).notes("libbump.so");
    }
}

#[test]
fn a_visit_spends_its_time_in_a_command_that_is_not_run() {
    let functions = "NOINLINE void one(void) {} NOINLINE void two(void) {}";
    let program = guest("visited", functions, "__builtin_trap();").build();
    let object = hieronymus_sim::loader::Object::parse(program.bytes().into()).unwrap();
    let [one, two] = [b"one", b"two"].map(|name| object.definition(name).unwrap().value);
    let visit = |text: String| Sim::new().install(&program).option("--visit", text);
    let addresses = vec![format!("{one:x},{two:#x},{one:x},{one:x}"); 50];
    let sim = visit(format!("visited@{}", addresses.join(",")));
    let run = sim.args("profile run=visited format=folded");
    let folded = run.run().success().folded();
    let ratio = folded.self_share("visited`one") / folded.self_share("visited`two");
    assert!((2.5..3.5).contains(&ratio), "{ratio}");
    let run = visit("visited@main".into()).run();
    run.returns(64).notes("hexadecimal addresses");
}
