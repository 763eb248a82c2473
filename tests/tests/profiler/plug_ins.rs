//! Files that take turns at one address keep their own samples.

use hieronymus_tests::{Built, Guest, Sim};

use crate::guests::c;

const CODECS: [&str; 2] = ["png", "jpg"];

fn library(codec: &str) -> Built {
    let name = format!("{codec}.library");
    let source = format!(
        "#include \"library.h\"
        int32 {codec}_work(APTR self, int32 count) {{ burn(count); return 0; }}
        LIBRARY(\"{name}\", 1, {codec}_work)"
    );
    Guest::c(&name, &source).library().build()
}

/// Opens a library, calls it and has it unloaded.
const USE_LIBRARY: &str = r#"
    static void use(const char *name, int32 count) {
        struct Library *base = IExec->OpenLibrary(name, 0);
        struct Interface *codec = IExec->GetInterface(base, "main", 1, NULL);
        METHOD(codec, 0)(codec, count);
        IExec->DropInterface(codec);
        IExec->CloseLibrary(base);
        IExec->RemLibrary(base);
    }
    #define FILE(codec) codec ".library""#;

fn plug_in(codec: &str) -> Built {
    let source = format!(
        "NOINLINE void {codec}_work(int32 count) {{ burn(count); }}
        int _start(int32 count) {{ {codec}_work(count); return 0; }}"
    );
    c(&format!("{codec}.plugin"), &source).bare().build()
}

/// Loads a file that is no library, calls its entry and unloads it.
const USE_PLUG_IN: &str = r#"
    static void use(const char *name, int32 count) {
        BPTR seglist = IDOS->LoadSeg(name);
        struct PseudoSegList *first = NULL;
        IDOS->GetSegListInfo(seglist, TAGS(GSLI_Native, (uint32)&first));
        ((int (*)(int32))first->ps_Entry)(count);
        IDOS->UnLoadSeg(seglist);
    }
    #define FILE(codec) codec ".plugin""#;

fn shared_object(codec: &str) -> Built {
    let source = format!(
        "NOINLINE void {codec}_work(int32 count) {{ burn(count); }}
        int run(int32 count) {{ {codec}_work(count); return 0; }}"
    );
    c(&format!("{codec}.so"), &source).shared_object().build()
}

/// Opens a shared object, calls it and closes it. No version of DOS announces that.
const USE_SHARED_OBJECT: &str = r#"
    static void use(const char *name, int32 count) {
        static APTR root;
        if (!root) {
            IElf = open_interface("elf.library", 52);
            IDOS->GetSegListInfo(IDOS->GetProcSegList(NULL, GPSLF_RUN), TAGS(GSLI_ElfHandle, (uint32)&root));
            IElf->OpenElf(TAGS(OET_ElfHandle, (uint32)root));
        }
        int (*run)(int32);
        APTR object = IElf->DLOpen(root, name, 0);
        IElf->DLSym(root, object, "run", &run);
        run(count);
        IElf->DLClose(root, object);
    }
    #define FILE(codec) "Work:" codec ".so""#;

/// `png` works three times as long as `jpg`, which takes `count` instructions. Asserts that neither
/// has more than its true samples, and that each has at least the share `least` of them.
fn assert_own_samples(files: &[Built], usage: &str, count: u32, quirks: &[&str], least: f64) {
    let source = format!(
        "{usage}
        int main(void) {{ for (;;) {{ use(FILE(\"png\"), 3 * {count}); use(FILE(\"jpg\"), {count}); }} }}"
    );
    let sim = files.iter().fold(Sim::new(), Sim::install);
    let sim = quirks.iter().fold(sim, |sim, quirk| sim.quirk(quirk));
    // A shared object takes the runtime from a dynamically linked program.
    let base = c("base.so", "int base;").shared_object().build();
    let viewer = c("viewer", &source)
        .link(&base)
        .flags("-rdynamic -Wl,--no-as-needed");
    let sim = sim.install(&viewer.build()).truth_samples();
    let run = sim
        .args("profile run=viewer duration=0.6 format=folded")
        .run()
        .success();
    for codec in CODECS {
        let work = format!("`{codec}_work");
        let [ours, truth] = [run.folded(), run.truth_samples()].map(|folded| {
            let has_work = |stack: &[String]| stack.iter().any(|frame| frame.ends_with(&work));
            folded.filter(has_work).total() as f64
        });
        let case = format!("{codec} of {count} with {quirks:?}: {ours} for a true {truth}");
        assert!(
            truth > 50.0 && ours <= truth && ours >= least * truth,
            "{case}\n{run}"
        );
    }
}

#[test]
fn libraries_and_plug_ins_keep_their_samples_where_dos_announces_them() {
    for (files, usage) in [
        (CODECS.map(library), USE_LIBRARY),
        (CODECS.map(plug_in), USE_PLUG_IN),
    ] {
        assert_own_samples(&files, usage, 100_000, &[], 0.98);
        // A batch that falls between DOS's tracking of a file and its announcement cannot tell it from
        // a shared object, and gives its samples to none. That is up to a fifth of one of five turns.
        assert_own_samples(&files, usage, 3_000_000, &[], 0.9);
    }
}

#[test]
fn without_the_load_hook_they_keep_most_and_get_none_of_each_others() {
    for (files, usage) in [
        (CODECS.map(library), USE_LIBRARY),
        (CODECS.map(plug_in), USE_PLUG_IN),
    ] {
        for count in [100_000, 3_000_000] {
            assert_own_samples(&files, usage, count, &["old-kernel"], 0.75);
        }
    }
}

#[test]
fn shared_objects_that_a_program_opens_keep_most_and_get_none_of_each_others() {
    for count in [100_000, 3_000_000] {
        assert_own_samples(
            &CODECS.map(shared_object),
            USE_SHARED_OBJECT,
            count,
            &[],
            0.75,
        );
    }
}
