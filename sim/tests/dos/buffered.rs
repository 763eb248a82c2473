//! DOS's buffered calls, and the calls between locks and file handles.

use crate::{breaks, sim};

#[test]
fn blocks_characters_and_lines_come_from_one_position() {
    let body = r#"
        char text[12];
        BPTR file = IDOS->FOpen("text", MODE_OLDFILE, 0);
        CHECK(IDOS->SetFileHandleAttr(file, TAGS(FH_BufferSize, 4096, FH_Locking, FALSE)));
        CHECK(IDOS->FGetC(file) == 'a' && IDOS->FUnGetC(file, -1) == 'a' && !IDOS->FUnGetC(file, 'x'));
        CHECK(IDOS->FRead(file, text, 2, 2) == 2 && !memcmp(text, "abcd", 4));
        CHECK(IDOS->FUnGetC(file, 'D') == 'D' && IDOS->FGets(file, text, 12) && !strcmp(text, "De\r"));
        CHECK(IDOS->FGetC(file) == 'f' && IDOS->FUnGetC(file, -1) && IDOS->FFlush(file));
        CHECK(IDOS->GetFilePosition(file) == 6 && !IDOS->FRead(file, NULL, 0, 1));
        memset(text, '-', 12);
        CHECK(IDOS->FRead(file, text, 2, 5) == 1 && !memcmp(text, "fgh\0\0\0\0\0\0\0--", 12));
        CHECK(!IDOS->FRead(file, text, 1, 1) && IDOS->FUnGetC(file, -1) && IDOS->FGetC(file) == -1);
        IDOS->FClose(file);
        CHECK(IDOS->FPutC(IDOS->Output(), 'o') == 'o' && IDOS->FPutC(0, 'x') == -1);
        CHECK(IDOS->WriteChars("key", 1) == 1);"#;
    let run = sim("", body).file("text", "abcde\rfgh").run().success();
    assert_eq!(run.stdout, "ok");
}

#[test]
fn freadline_reads_to_its_terminators() {
    let declarations = r#"
        static void lines(const struct TagItem *tags) {
            struct FReadLineData *data = IDOS->AllocDosObject(DOS_FREADLINEDATA, tags);
            BPTR file = IDOS->Open("text", MODE_OLDFILE);
            while (IDOS->FReadLine(file, data) > 0) print("[%d %s]", data->frld_LineLength, data->frld_Line);
            CHECK(IDOS->FReadLine(0, data) == -1);
            IDOS->Close(file);
            IDOS->FreeDosObject(DOS_FREADLINEDATA, data);
        }"#;
    let body = r#"
        lines(NULL);
        lines(TAGS(ADO_TermChar, -1));
        lines(TAGS(ADO_TermChar, ';', ADO_TermCharStr, (uint32)","));"#;
    let run = sim(declarations, body).file("text", "a,b\nc;d").run();
    assert_eq!(
        run.success().stdout,
        "[4 a,b\n][3 c;d][7 a,b\nc;d][2 a,][4 b\nc;][1 d]"
    );
}

#[test]
fn opening_from_a_lock_uses_it_up_and_keeps_its_mode_and_the_content() {
    let body = r#"
        BPTR drawer = IDOS->Lock("", SHARED_LOCK), lock = IDOS->Lock("text", EXCLUSIVE_LOCK);
        CHECK(!IDOS->OpenFromLock(drawer) && IDOS->IoErr() == ERROR_OBJECT_WRONG_TYPE);
        IDOS->UnLock(drawer);
        BPTR file = IDOS->OpenFromLock(lock);
        CHECK(IDOS->FGetC(file) == 'a' && !IDOS->DupLockFromFH(file));
        if (argc > 1) IDOS->UnLock(lock);
        IDOS->Close(file);
        file = IDOS->FOpenFromLock(IDOS->Lock("text", SHARED_LOCK), 0);
        lock = IDOS->DupLockFromFH(file);
        IDOS->FClose(file);
        CHECK(lock && !IDOS->Delete("text"));
        IDOS->UnLock(lock);"#;
    sim("", body).file("text", "a").run().success();
    breaks("bad-release", sim("", body).file("text", "a").arg("unlock"));
}
