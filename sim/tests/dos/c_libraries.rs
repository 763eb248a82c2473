//! The calls that C and C++ libraries make, and Hieronymus does not.

use crate::{breaks, sim};

/// The `...` forms take their values from the stack, which is where C puts the ninth argument.
const VARIADIC: &str = r#"
    #define VARIADIC(interface, method, a, b, c, ...) \
        ((int32 (*)(APTR, ...))interface->method)(interface, a, b, c, 0, 0, 0, 0, __VA_ARGS__)"#;

#[test]
fn printing_follows_rawdofmt() {
    let body = r#"
        static const struct __attribute__((packed)) { int16 word; int32 number; char *text; int64 wide; }
            values = {-2, 255, "abcdef", -5000000000LL};
        CHECK(IDOS->VPrintf("%d %04lx %-4.3s| %lld%%\n", &values) == 27);
        VARIADIC(IDOS, Printf, "%3ld%s\n", 0, 0, 7, NULL);
        VARIADIC(IDOS, FPrintf, IDOS->ErrorOutput(), "%lc!", 0, 'e');
        CHECK(IDOS->VFPrintf(0, "x", NULL) == -1);
        VARIADIC(IExec, DebugPrintF, "%lu\n", 0, 0, 12);
        char text[4];
        IUtility = open_interface("utility.library", 50);
        CHECK(VARIADIC(IUtility, SNPrintf, text, 4, "%s=%ld", "ab", 10) == 6 && !strcmp(text, "ab="));
        CHECK(IUtility->VSNPrintf(NULL, 0, "%d", &values) == 3);
        close_interface(IUtility);"#;
    let run = sim(VARIADIC, body).run().success();
    assert_eq!(run.stdout, "-2 00FF abc | -5000000000%\n  7\n");
    run.notes("e!").notes("debug output: 12");
}

#[test]
fn scanvars_gives_local_variables_and_then_global_ones() {
    let hook = r#"
        static int32 show(struct Hook *hook, char *last, struct ScanVarsMsg *message) {
            print("%s%s=%s/%d ", message->sv_GDir, message->sv_Name, message->sv_Var, message->sv_VarLen);
            return strcmp(message->sv_Name, last) ? 0 : 5;
        }
        static struct Hook hook = {.h_Entry = (APTR)show};"#;
    let body = r#"
        IDOS->SetVar("Near", "1", -1, GVF_LOCAL_ONLY);
        CHECK(IDOS->ScanVars(&hook, GVF_SCAN_LEVEL, "") == 0);
        CHECK(IDOS->ScanVars(&hook, GVF_SCAN_LEVEL, "Near") == 5);
        IDOS->ScanVars(&hook, GVF_SCAN_LEVEL | GVF_GLOBAL_ONLY | GVF_BINARY_VAR, "");"#;
    let sim = sim(hook, body)
        .file("Env/Far", "22\n")
        .file("Env/Sys/Deep", "");
    assert_eq!(
        sim.run().success().stdout,
        "Near=1/1 ENV:Far=22/2 Near=1/1 ENV:Far=22\n/3 "
    );
}

#[test]
fn a_resource_can_be_added_and_removed() {
    let body = r#"
        static struct Library resource = {.lib_Node = {.ln_Name = "own.resource"}};
        IExec->AddResource(&resource);
        CHECK(IExec->OpenResource("own.resource") == &resource);
        IExec->RemResource(&resource);
        CHECK(!IExec->OpenResource("own.resource"));
        IDebug = IExec->GetInterface(SysBase, "debug", 1, NULL);
        CHECK(IDebug->GetDebugLevel() == 0);
        IExec->DropInterface(IDebug);"#;
    sim("", body).run().success();
}

#[test]
fn random_numbers_follow_from_their_state() {
    let body = r#"
        struct RandomState one = {-1, 5}, other = one;
        IUtility = open_interface("utility.library", 50);
        int32 first = IUtility->Random(&one), second = IUtility->Random(&one);
        CHECK(first > 0 && second > 0 && first != second && IUtility->Random(&other) == first);
        CHECK(!IUtility->Random(NULL));
        close_interface(IUtility);"#;
    sim("", body).run().success();
}

#[test]
fn a_file_takes_a_date_but_no_owner_or_blocking_mode() {
    let body = r#"
        CHECK(IDOS->SetDate("file", &(struct DateStamp){100, 61, 7}));
        struct ExamineData *data = IDOS->ExamineObject(TAGS(EX_StringNameInput, (uint32)"file"));
        CHECK(data->Date.ds_Days == 100 && data->Date.ds_Minute == 61 && data->Date.ds_Tick == 7);
        IDOS->FreeDosObject(DOS_EXAMINEDATA, data);
        CHECK(!IDOS->SetOwnerInfo(TAGS(OI_StringNameInput, (uint32)"file", OI_OwnerUID, 1)));
        CHECK(IDOS->IoErr() == ERROR_ACTION_NOT_KNOWN);
        CHECK(!IDOS->SetDate("none", &(struct DateStamp){0}) && IDOS->IoErr() == ERROR_OBJECT_NOT_FOUND);
        CHECK(!IDOS->SetBlockingMode(IDOS->Output(), SBM_NON_BLOCKING));
        CHECK(IDOS->IoErr() == ERROR_ACTION_NOT_KNOWN);"#;
    sim("", body).file("file", "").run().success();
}

#[test]
fn the_zone_is_utc_and_the_user_is_root() {
    let body = r#"
        char name[6], flag = 9;
        int32 offset = 9;
        struct Interface *zone = open_interface("timezone.library", 52);
        CHECK(METHOD(zone, 0)(zone, NULL, TAGS(TZA_Timezone, (uint32)name,
              TZA_UTCOffset, (uint32)&offset, TZA_TimeFlag, (uint32)&flag)) == 3);
        CHECK(!strcmp(name, "UTC") && offset == 0 && flag == TFLG_ISSTD);
        close_interface(zone);
        enum { SET_UP_CONTEXT = 0, GETUID = 4 };
        struct Interface *users = open_interface("usergroup.library", 0);
        CHECK(!METHOD(users, SET_UP_CONTEXT)(users, "test", TAGS(UGT_ERRNOLPTR, (uint32)&offset)));
        CHECK(!METHOD(users, GETUID)(users));
        close_interface(users);"#;
    sim("", body).run().success();
}

#[test]
fn a_socket_error_reaches_the_programs_own_errno() {
    let vtables = include_str!("../../../bindings/abi/vtables.tsv");
    let slot = |name: &str| {
        let row = format!("bsdsocket.library\tmain\t{name}\t");
        let (offset, _) = vtables
            .split_once(&row)
            .unwrap()
            .1
            .split_once('\t')
            .unwrap();
        format!("#define {name}(...) METHOD(net, ({offset} - 76) / 4)(net, __VA_ARGS__)\n")
    };
    let body = r#"
        #define SET(code) (TAG_USER | code << SBTB_CODE | SBTF_SET)
        int32 error = 0;
        struct Interface *net = open_interface("bsdsocket.library", 3);
        CHECK(SocketBaseTagList(TAGS(SET(SBTC_ERRNOLONGPTR), (uint32)&error, SET(SBTC_LOGTAGPTR), 0,
                                     SET(SBTC_CAN_SHARE_LIBRARY_BASES), TRUE)) == 3);
        CHECK(CloseSocket(9) == -1 && error == EBADF);
        close_interface(net);
        net = open_interface("bsdsocket.library", 3), error = 0;
        CHECK(CloseSocket(9) == -1 && error == 0);
        close_interface(net);"#;
    let declarations = slot("SocketBaseTagList") + &slot("CloseSocket");
    sim(&declarations, &format!("\n{body}")).run().success();
}

#[test]
fn the_shells_stack_can_be_made_large_enough() {
    let body = "volatile char buffer[82000]; buffer[0] = 0; return buffer[0];";
    breaks("stack-overflow", sim("", body));
    sim("", body).option("--stack", 100_000).run().success();
}

#[test]
fn dates_become_seconds_and_back() {
    let body = r#"
        struct ClockData date = {.sec = 56, .min = 34, .hour = 12, .mday = 29, .month = 2, .year = 2000}, back;
        IUtility = open_interface("utility.library", 50);
        CHECK(IUtility->Date2Amiga(&date) == 699366896 && IUtility->CheckDate(&date) == 699366896);
        IUtility->Amiga2Date(699366896, &back);
        date.wday = 2;
        CHECK(!memcmp(&date, &back, sizeof date));
        date.mday = 30;
        CHECK(!IUtility->CheckDate(&date) && IUtility->Date2Amiga(&date) == 699366896 + 86400);
        date.mday = 1, date.year = 1977;
        CHECK(!IUtility->CheckDate(&date));
        close_interface(IUtility);"#;
    sim("", body).run().success();
}

#[test]
fn an_item_pool_has_a_limit_and_hooks_and_frees_its_items() {
    let declarations = r#"
        static int refuses;
        static uint32 note(struct Hook *hook, uint32 *item, uint32 *message) {
            print("%c%d ", *message == ASOITEM_Constructor ? '+' : '-', item[2]);
            return !refuses;
        }
        static struct Hook hook = {.h_Entry = (APTR)note};"#;
    let start = r#"
        APTR pool = IExec->AllocSysObject(ASOT_ITEMPOOL, TAGS(ASOITEM_ItemSize, 12, ASOITEM_MaxSize, 2,
            ASOITEM_MFlags, MEMF_CLEAR, ASOITEM_Constructor, (uint32)&hook, ASOITEM_Destructor, (uint32)&hook));
        volatile uint32 *first = IExec->ItemPoolAlloc(pool), *second = IExec->ItemPoolAlloc(pool);"#;
    let with_pool = |body| sim(declarations, &format!("{start}{body}"));
    let body = r#"
        CHECK(first && second && !IExec->ItemPoolAlloc(pool));
        first[2] = 7;
        IExec->ItemPoolFree(pool, (APTR)first);
        refuses = 1;
        CHECK(!IExec->ItemPoolAlloc(pool));
        refuses = 0;
        CHECK(IExec->ItemPoolAlloc(pool));
        IExec->FreeSysObject(ASOT_ITEMPOOL, pool);"#;
    assert_eq!(with_pool(body).run().success().stdout, "+0 +0 -7 +0 +0 ");
    breaks("leak", with_pool(""));
    let late = "IExec->FreeSysObject(ASOT_ITEMPOOL, pool); *second;";
    breaks("freed-access", with_pool(late));
    let sizeless = "IExec->AllocSysObject(ASOT_ITEMPOOL, NULL);";
    breaks("bad-argument", sim("", sizeless));
}

#[test]
fn exnext_lists_a_directory_that_has_been_examined() {
    let body = r#"
        struct FileInfoBlock block;
        BPTR lock = IDOS->Lock(argv[1], SHARED_LOCK);
        CHECK(IDOS->OBSOLETEExamine(lock, &block));
        while (IDOS->OBSOLETEExNext(lock, &block))
            print("%s %d %d;", block.fib_FileName, block.fib_DirEntryType > 0, block.fib_Size);
        CHECK(IDOS->IoErr() == ERROR_NO_MORE_ENTRIES);
        IDOS->UnLock(lock);"#;
    let list = |name| (sim("", body).file("d/a", "123").file("d/b/c", "")).arg(name);
    assert_eq!(list("d").run().success().stdout, "a 0 3;b 1 0;");
    breaks("bad-argument", list("d/a"));
}
