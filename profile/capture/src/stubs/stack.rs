//! Resolves the callers that a stub has noted.

use hieronymus_recording::{NoModule, StackId};

use super::notices::Call;
use crate::intake::Intake;
use crate::machine::Machine;
use crate::word::Word;

pub fn stack_of(call: Call, intake: &mut Intake<impl Machine>) -> StackId {
    if call.returns.first().is_none_or(|first| first.get() == 0) {
        return without_callers(call, intake);
    }
    let (out, missing) = (
        &mut intake.stream.out,
        (!call.is_whole).then_some(NoModule::Cut),
    );
    (intake.resolver).call(call.entry, call.returns, missing, out)
}

pub fn without_callers(call: Call, intake: &mut Intake<impl Machine>) -> StackId {
    (intake.resolver).call(
        call.entry,
        &[],
        Some(NoModule::Merged),
        &mut intake.stream.out,
    )
}
