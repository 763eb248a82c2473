//! `DLOpen` and its kin, and base-relative programs.

use crate::{breaks, guest};
use hieronymus_tests::{Built, Guest, Sim};

/// Runs `body` with `IElf` and the program's own handle, `root`, reopened.
fn with_root(declarations: &str, body: &str) -> Guest {
    let body = format!(
        r#"IElf = open_interface("elf.library", 52);
        APTR root = NULL;
        IDOS->GetSegListInfo(IDOS->GetProcSegList(NULL, GPSLF_RUN), TAGS(GSLI_ElfHandle, (uint32)&root));
        IElf->OpenElf(TAGS(OET_ElfHandle, (uint32)root));
        {body}
        IElf->CloseElf(root, TAGS(CET_ReClose, TRUE));
        close_interface(IElf);"#
    );
    guest("test", declarations, &body)
}

fn shared_object(name: &str, source: &str) -> Guest {
    let hooks = format!(
        r#"#include "amiga.h"
        void __shlib_call_constructors(void) {{ print("+{name} "); }}
        void __shlib_call_destructors(void) {{ print("-{name} "); }}"#
    );
    Guest::c(name, &format!("{hooks}\n{source}")).shared_object()
}

/// A program that is linked to `base.so`. `plugin.so`, in `SObjs`, needs that and `helper.so`.
fn with_plugin(body: &str) -> Sim {
    let base = shared_object("base.so", "int counter;").build();
    let helper = shared_object("helper.so", "int twice(int n) { return 2 * n; }").build();
    let source = r#"
        extern int counter, twice(int), offered(void);
        int work(void) { return twice(offered()) + ++counter; }"#;
    let plugin = shared_object("plugin.so", source).link(&base).link(&helper);
    let declarations = r#"
        int offered(void) { return 20; }
        static char name[64];
        static int32 found(struct Hook *hook, APTR address, struct FindTrackedAddressMsg *message) {
            return memcpy(name, message->ftam_Name, strlen(message->ftam_Name) + 1), FALSE;
        }
        static void show(APTR address) {
            name[0] = 0;
            IDOS->FindTrackedAddress(address, &(struct Hook){.h_Entry = (APTR)found});
            print("[%s] ", name);
        }
        static int (*work)(void), (*other)(void);"#;
    let program = with_root(declarations, body).link(&base).flags("-rdynamic");
    let sim = Sim::new().program(&program.build()).install(&helper);
    sim.file("SObjs/plugin.so", plugin.build().bytes())
}

#[test]
fn an_opened_object_is_bound_tracked_and_shared_until_it_is_closed() {
    let body = r#"
        APTR first = IElf->DLOpen(root, "plugin.so", 0), second = IElf->DLOpen(root, "SOBJS:plugin.so", 0);
        CHECK(IElf->DLSym(root, first, "work", &work) == ELF32_NO_ERROR && work() == 41);
        CHECK(IElf->DLClose(root, first) == ELF32_NO_ERROR && work() == 42);
        show(work);
        IElf->DLClose(root, second);
        show(work);
        first = IElf->DLOpen(root, "plugin.so", 0);
        CHECK(!IElf->DLSym(root, first, "work", &work) && work() == 43);
        IElf->DLClose(root, first);
        CHECK(!IElf->DLOpen(root, "Work:plugin.so", 0) && !IElf->DLOpen(root, "test", 0));"#;
    let (opening, closing) = ("+helper.so +plugin.so ", "-plugin.so -helper.so ");
    assert_eq!(
        with_plugin(body).run().success().stdout,
        format!("{opening}[Work:SObjs/plugin.so] {closing}[] {opening}{closing}")
    );
}

#[test]
fn a_symbol_is_looked_for_where_its_handle_says() {
    let body = r#"
        #define HAS(handle, name) (IElf->DLSym(root, handle, name, &other) == ELF32_NO_ERROR)
        APTR own = IElf->DLOpen(root, NULL, 0), local = IElf->DLOpen(root, "plugin.so", ELF32_RTLD_LOCAL);
        CHECK(HAS(local, "twice") && !HAS(local, "offered") && !HAS(ELF32_RTLD_DEFAULT, "work"));
        APTR global = IElf->DLOpen(root, "plugin.so", ELF32_RTLD_GLOBAL);
        CHECK(HAS(ELF32_RTLD_DEFAULT, "work") && HAS(own, "counter") && HAS(own, "offered"));
        CHECK(IElf->DLSym(root, own, "work", &other) == ELF32_SYMBOL_NOT_FOUND && other == offered);
        IElf->DLClose(root, own), IElf->DLClose(root, local), IElf->DLClose(root, global);"#;
    with_plugin(body).run().success();
}

#[test]
fn each_misuse_of_an_opened_object_breaks_a_rule() {
    let open = r#"APTR plugin = IElf->DLOpen(root, "plugin.so", 0);"#;
    for (rule, body) in [
        ("leak", ""),
        (
            "bad-release",
            "IElf->DLClose(root, plugin), IElf->DLClose(root, plugin);",
        ),
        (
            "bad-argument",
            "IElf->CloseElf(root, TAGS(CET_ReClose, TRUE)), IElf->DLClose(root, plugin);",
        ),
        (
            "freed-access",
            r#"IElf->DLSym(root, plugin, "work", &work), IElf->DLClose(root, plugin), work();"#,
        ),
    ] {
        breaks(rule, with_plugin(&format!("{open}{body}")));
    }
}

/// GNU's tools for Linux lack the Amiga's base-relative types, 210 to 213. So a guest asks for an
/// address with an addend that marks it, and this changes the type and takes the mark away.
fn base_relative(guest: &Built) -> Vec<u8> {
    const MARK: u8 = 0x55;
    let mut bytes = guest.bytes();
    let object = hieronymus_sim::loader::Object::parse(bytes.clone().into()).unwrap();
    for table in object
        .sections()
        .iter()
        .filter(|it| it.name.starts_with(b".rela"))
    {
        let entries = &mut bytes[table.offset as usize..][..table.size as usize];
        for entry in entries.chunks_mut(12).filter(|entry| entry[8] == MARK) {
            entry[8] = 0;
            entry[7] = match entry[7] {
                1 => 210,
                half => 207 + half,
            };
        }
    }
    bytes
}

#[test]
fn base_relative_code_finds_the_loaded_data_and_each_copy_of_it() {
    let declarations = r#"
        int padding[10000] = {1}, number_one = 1, *pointer = &number_one, zeroed[2];
        #define BASED(base, name) ({ \
            char *low, *high, *whole; \
            __asm__("addis %0,%3,(" #name "+0x55000000)@ha; addi %0,%0,(" #name "+0x55000000)@l;" \
                    "lis %1,(" #name "+0x55000000)@h; ori %1,%1,(" #name "+0x55000000)@l; add %1,%1,%3;" \
                    "lis %2,1f@ha; lwz %2,1f@l(%2); add %2,%2,%3;" \
                    ".pushsection .rodata; .balign 4; 1: .long " #name "+0x55000000; .popsection" \
                    : "=&b"(low), "=&b"(high), "=&b"(whole) : "b"(base)); \
            CHECK(low == high && low == whole); \
            (__typeof__(&name))low; })"#;
    let body = r#"
        char *loaded = IElf->GetSection(root, TAGS(GST_SectionName, (uint32)".data"));
        CHECK(BASED(loaded, number_one) == &number_one && BASED(loaded, zeroed) == &zeroed);
        *BASED(loaded, number_one) = (*BASED(loaded, zeroed))[1] = 2;
        uint32 offset;
        char *copy = IElf->CopyDataSegment(root, &offset), *base = copy + offset;
        CHECK(*BASED(base, number_one) == 1 && !(*BASED(base, zeroed))[1]);
        CHECK(*BASED(base, pointer) == BASED(base, number_one));
        if (argc == 1) IElf->FreeDataSegmentCopy(root, copy);"#;
    let program = with_root(declarations, body).build();
    let sim = || {
        Sim::new()
            .program(&program)
            .file("test", base_relative(&program))
    };
    sim().run().success();
    breaks("leak", sim().arg("keep"));
}
