//! `asl.library`: a file requester, in which the user types what `--save-as` says, or cancels.

use crate::abi::{constant, field, struct_size};
use crate::kernel::access::to_latin1;
use crate::{Args, Library, Result, Rule, Sim, cost};

const REQUESTER: &str = "file requester";

fn check_tags(sim: &Sim, list: u32) -> Result<()> {
    let tags = sim.read_tags(list)?;
    let texts = [constant!(ASLFR_TitleText), constant!(ASLFR_InitialFile)];
    for text in texts.into_iter().filter_map(|tag| tags.get(tag)) {
        sim.read_string(text)?;
    }
    tags.expect_only(&[
        texts[0],
        texts[1],
        constant!(ASLFR_Window),
        constant!(ASLFR_PrivateIDCMP),
        constant!(ASLFR_SleepWindow),
        constant!(ASLFR_DoSaveMode),
    ])
}

/// The drawer and the file that will be chosen, each with its NUL.
fn answer(sim: &Sim) -> Option<[Vec<u8>; 2]> {
    let path = sim.options.save_as.as_deref()?;
    let (drawer, file) = path.split_at(path.rfind([':', '/']).map_or(0, |at| at + 1));
    let drawer = drawer.strip_suffix('/').unwrap_or(drawer);
    Some([drawer, file].map(|text| to_latin1(&format!("{text}\0"))))
}

async fn allocate(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] != constant!(ASL_FileRequest) {
        return Rule::UnmodelledCall.broken("a requester that is not for a file");
    }
    check_tags(sim, args[1])?;
    let texts = answer(sim).map_or(0, |texts| texts.concat().len() as u32);
    let requester = sim.allocate_system(struct_size!(FileRequester) + texts, REQUESTER);
    sim.hold(REQUESTER, requester, "");
    Ok(requester)
}

async fn request(sim: &Sim, args: Args) -> Result<u32> {
    check_tags(sim, args[1])?;
    let Some(texts) = answer(sim).filter(|_| args[0] != 0) else {
        return Ok(0);
    };
    let mut next = args[0] + struct_size!(FileRequester);
    let fields = [
        field!(FileRequester.fr_Drawer),
        field!(FileRequester.fr_File),
    ];
    for (field, text) in fields.into_iter().zip(texts) {
        sim.set(args[0], field, next)?;
        sim.write_bytes(next, &text)?;
        next += text.len() as u32;
    }
    Ok(1)
}

async fn free(sim: &Sim, args: Args) -> Result<u32> {
    if args[0] == 0 {
        return Ok(0);
    }
    sim.release_own(REQUESTER, args[0])?;
    sim.free(args[0], REQUESTER)
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut asl = Library::new("asl.library", "asl.library");
    (asl.call("AllocAslRequest", cost::HEAVY, allocate)).may_fail(0);
    (asl.call("AslRequest", cost::CREATION, request))
        .process_only()
        .inside()
        .may_fail(0);
    asl.call("FreeAslRequest", cost::HEAVY, free);
    asl.install(sim).map(drop)
}
