//! `intuition.library`: a screen, a window on it, requesters, and a scripted user.

pub mod keys;
mod screen;
mod user;
mod window;

pub use self::screen::Pens;
pub use self::user::Turn;
use crate::abi::{field, struct_size};
use crate::{Args, Library, Result, Rule, Sim, cost};

/// Says what the requester shows, and presses its first button.
async fn easy_request(sim: &Sim, args: Args) -> Result<u32> {
    let easy = args[1];
    if sim.get(easy, field!(EasyStruct.es_StructSize))? != struct_size!(EasyStruct) {
        return Rule::BadArgument.broken("es_StructSize is not the size of an EasyStruct");
    } else if args[2] != 0 || sim.get(easy, field!(EasyStruct.es_Flags))? != 0 {
        return Rule::UnmodelledCall.broken("a requester with flags or IDCMP classes");
    }
    let mut arguments = (args[3]..).step_by(4);
    let mut format = |field| -> Result<String> {
        let template = sim.read_string(sim.get(easy, field)?)?;
        let mut pieces = template.split('%');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces
            .zip(&mut arguments)
            .try_fold(start, |text, (piece, at)| match piece.strip_prefix('s') {
                Some(rest) => Ok(text + &sim.read_string(sim.read_u32(at)?)? + rest),
                None => Rule::UnmodelledCall.broken("a format other than %s"),
            })
    };
    let body = format(field!(EasyStruct.es_TextFormat))?;
    let buttons = format(field!(EasyStruct.es_GadgetFormat))?;
    if buttons.is_empty() {
        return Rule::BadArgument.broken("a requester without a button");
    }
    sim.note(&format!(
        "a requester says:\n{body}\n[{}]",
        buttons.replace('|', "] [")
    ));
    // Buttons are numbered from 1, but the last is 0.
    Ok(buttons.contains('|').into())
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut intuition =
        Library::new("intuition.library", "intuition.library.kmod").version((54, 0), (53, 0));
    screen::add_calls(&mut intuition);
    window::add_calls(&mut intuition);
    (intuition.call("EasyRequestArgs", cost::CREATION, easy_request))
        .inside()
        .may_fail(0);
    intuition.install(sim)?;
    user::start(sim)
}
