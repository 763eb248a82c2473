//! The functions that allocate and free. A further one is a row here.

use hieronymus_recording::Allocator;

use crate::stubs::{
    Allocation, BlockSize, Effect, NoticeKind, Register, Signature, Subject, Varargs, Way,
};

/// Stands for newlib, clib4 and clib2 alike. Their functions take no interface.
pub const C_LIBRARY: &str = "C";

const R3: Register = Register::new(3);
const R4: Register = Register::new(4);
const R5: Register = Register::new(5);

const fn row(
    allocator: Allocator,
    function: &'static str,
    effect: Effect,
    subject: Register,
) -> Signature {
    Signature {
        library: match allocator {
            Allocator::CLibrary => C_LIBRARY,
            Allocator::Exec | Allocator::Object => "exec.library",
        },
        function,
        effect,
        subject: Subject::Handle(subject),
        varargs: None,
        // Any task may free a block of a chosen one.
        is_for_all_tasks: effect.frees(),
    }
}

const fn gives(
    allocator: Allocator,
    function: &'static str,
    size: BlockSize,
    way: Way,
    subject: Register,
) -> Signature {
    row(
        allocator,
        function,
        Effect::Allocate(Allocation {
            allocator,
            size,
            way,
        }),
        subject,
    )
}

const fn exec(function: &'static str) -> Signature {
    gives(
        Allocator::Exec,
        function,
        BlockSize::Argument(R4),
        Way::Plain,
        R3,
    )
}

const fn pooled(function: &'static str) -> Signature {
    gives(
        Allocator::Exec,
        function,
        BlockSize::Argument(R5),
        Way::Pooled,
        R4,
    )
}

const fn object(function: &'static str) -> Signature {
    gives(
        Allocator::Object,
        function,
        BlockSize::Unknown,
        Way::Plain,
        R3,
    )
}

const fn c(function: &'static str, size: BlockSize) -> Signature {
    gives(Allocator::CLibrary, function, size, Way::Plain, R3)
}

const fn c_with(function: &'static str, size: BlockSize, way: Way, subject: Register) -> Signature {
    gives(Allocator::CLibrary, function, size, way, subject)
}

const fn frees(function: &'static str, kind: NoticeKind, block: Register) -> Signature {
    row(Allocator::Exec, function, Effect::Free(kind), block)
}

const fn c_frees(function: &'static str, block: Register) -> Signature {
    row(
        Allocator::CLibrary,
        function,
        Effect::Free(NoticeKind::FREED_IN_C),
        block,
    )
}

use BlockSize::{Argument, Product};

/// newlib's functions that end in `_r` take a context first.
#[rustfmt::skip]
pub static ALLOCATORS: &[Signature] = &[
    frees("FreeMem", NoticeKind::FREED, R4),
    frees("FreeVec", NoticeKind::FREED, R4),
    frees("FreePooled", NoticeKind::FREED, R5),
    frees("FreeVecPooled", NoticeKind::FREED, R5),
    frees("ItemPoolFree", NoticeKind::FREED, R5),
    frees("ItemPoolFlush", NoticeKind::FLUSHED, R4),
    frees("FreeSysObject", NoticeKind::DELETED, R5),
    frees("DeletePool", NoticeKind::DELETED, R4),
    frees("DeleteMsgPort", NoticeKind::DELETED, R4),
    frees("DeletePort", NoticeKind::DELETED, R4),
    frees("DeleteIORequest", NoticeKind::DELETED, R4),
    exec("AllocMem"),
    exec("AllocVec"),
    exec("AllocVecTagList"),
    exec("AllocVecTags").with(Varargs::Tags(R5)),
    pooled("AllocPooled"),
    pooled("AllocVecPooled"),
    gives(Allocator::Object, "ItemPoolAlloc", BlockSize::Unknown, Way::Pooled, R4),
    object("AllocSysObject"),
    object("AllocSysObjectTags").with(Varargs::Tags(R5)),
    object("CreatePool"),
    object("CreateMsgPort"),
    object("CreatePort"),
    object("CreateIORequest"),

    c_frees("free", R3),
    c_frees("_free_r", R4),
    c_frees("vec_free", R3),
    c_frees("_vec_free_r", R4),
    c_with("realloc", Argument(R4), Way::Resize, R3),
    c_with("_realloc_r", Argument(R5), Way::Resize, R4),
    c_with("vec_realloc", Argument(R4), Way::Resize, R3),
    c_with("_vec_realloc_r", Argument(R5), Way::Resize, R4),
    c_with("reallocarray", Product(R4, R5), Way::Resize, R3),
    c_with("getline", Argument(R4), Way::Line, R3),
    c_with("getdelim", Argument(R4), Way::Line, R3),
    c_with("__getline", Argument(R4), Way::Line, R3),
    c_with("__getdelim", Argument(R4), Way::Line, R3),
    c_with("posix_memalign", Argument(R5), Way::Stored, R3),
    c("malloc", Argument(R3)),
    c("_malloc_r", Argument(R4)),
    c("vec_malloc", Argument(R3)),
    c("_vec_malloc_r", Argument(R4)),
    c("valloc", Argument(R3)),
    c("calloc", Product(R3, R4)),
    c("_calloc_r", Product(R4, R5)),
    c("vec_calloc", Product(R3, R4)),
    c("_vec_calloc_r", Product(R4, R5)),
    c("memalign", Argument(R4)),
    c("_memalign_r", Argument(R5)),
    c("aligned_alloc", Argument(R4)),
    c("strdup", BlockSize::String),
    c("_strdup_r", BlockSize::String),
    c("strndup", BlockSize::String),
    c("_strndup_r", BlockSize::String),
];
