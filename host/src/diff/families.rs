//! Pairs the functions whose names a rebuild changes though their code stays: those that the compiler
//! numbers, such as lambdas, and those whose signature has changed.
//!
//! Such names have a family, which is what is left without numbers, parameters and template arguments.
//! A family's members are paired among those of one caller first, and then among the rest.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;
use hieronymus_report::text::short_name;

use super::estimate::Estimate;

/// What a compiler's number follows: `{lambda()#2}`, `$_1` and `inner.0`.
const BEFORE_NUMBERS: [&str; 3] = ["#", "$_", "."];

/// A name, as far as one side has it.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    /// Numbers the names. Both sides' members of one name have one number.
    pub name: usize,
    pub side: usize,
    /// Its module and its family, and the family of the function that calls it most.
    pub family: (&'a str, &'a str),
    pub caller: &'a str,
    pub total: Estimate,
}

pub fn is_numbered(name: &str) -> bool {
    matches!(without_numbers(name), Cow::Owned(_))
}

pub fn family(name: &str) -> String {
    without_numbers(&short_name(name)).into()
}

fn without_numbers(name: &str) -> Cow<'_, str> {
    let (mut kept, mut copied) = (String::new(), 0);
    for at in (1..name.len()).filter(|&at| name.as_bytes()[at].is_ascii_digit()) {
        if at == copied || BEFORE_NUMBERS.iter().any(|it| name[..at].ends_with(it)) {
            kept += &name[copied..at];
            copied = at + 1;
        }
    }
    match copied {
        0 => name.into(),
        _ => (kept + &name[copied..]).into(),
    }
}

/// The names of each pair, before and after. One of the two is missing for a member that is new or gone.
pub fn pair(mut members: Vec<Member>) -> Vec<[Option<usize>; 2]> {
    let mut pairs = Vec::new();
    members.sort_by(|a, b| b.total.value.total_cmp(&a.total.value));
    for is_by_caller in [true, false] {
        let mut groups = BTreeMap::<_, [Vec<Member>; 2]>::new();
        for member in members.drain(..) {
            let place = is_by_caller.then_some(member.caller);
            groups.entry((member.family, place)).or_default()[member.side].push(member);
        }
        for mut group in groups.into_values() {
            pair_group(&mut group, &mut pairs);
            members.extend(group.into_iter().flatten());
        }
        members.sort_by(|a, b| b.total.value.total_cmp(&a.total.value));
    }
    let alone = |it: Member| [0, 1].map(|side| (side == it.side).then_some(it.name));
    pairs.extend(members.into_iter().map(alone));
    pairs
}

fn agree(before: &Member, after: &Member) -> bool {
    Estimate::agree([before.total, after.total])
}

/// Takes the pairs out of a group, whose sides are in falling order of amount.
///
/// The order of calls is no guide, as a rebuild may change it and an unsampled lambda leaves no trace.
/// So those that take the same time are paired first. No pairing hides a growth of the family's sum.
fn pair_group(group: &mut [Vec<Member>; 2], pairs: &mut Vec<[Option<usize>; 2]>) {
    let mut add =
        |before: &Member, after: &Member| pairs.push([before, after].map(|it| Some(it.name)));
    take_namesakes(group, agree, &mut add);

    let [mut before, mut after] = std::mem::take(group).map(|it| it.into_iter().peekable());
    let mut is_renumbered = false;
    while let Some((one, other)) = before.peek().copied().zip(after.peek().copied()) {
        if agree(&one, &other) {
            add(&one, &other);
            (is_renumbered, _, _) = (true, before.next(), after.next());
        } else if one.total.value > other.total.value {
            group[0].extend(before.next());
        } else {
            group[1].extend(after.next());
        }
    }
    group[0].extend(before);
    group[1].extend(after);

    // These have changed. Their names hold only if nothing shows that the numbers have shifted.
    if !is_renumbered && group[0].len() == group[1].len() {
        take_namesakes(group, |_, _| true, &mut add);
    }
    let count = group[0].len().min(group[1].len());
    let [before, after] = group.each_mut().map(|side| side.drain(..count));
    before.zip(after).for_each(|(one, other)| add(&one, &other));
}

/// Takes out the two members of each name for which `is_pair` holds, and gives them to `add`.
fn take_namesakes(
    [before, after]: &mut [Vec<Member>; 2],
    is_pair: fn(&Member, &Member) -> bool,
    add: &mut impl FnMut(&Member, &Member),
) {
    let mut left = HashMap::from_iter(after.iter().map(|it| (it.name, *it)));
    before.retain(|one| {
        let other = left
            .get(&one.name)
            .copied()
            .filter(|other| is_pair(one, other));
        if let Some(other) = &other {
            add(one, other);
            left.remove(&one.name);
        }
        other.is_none()
    });
    after.retain(|other| left.contains_key(&other.name));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_has_neither_numbers_nor_signatures() {
        for (name, expected, has_number) in [
            (
                "step(int)::{lambda()#12}::operator()() const",
                "step::{lambda#}::operator()",
                true,
            ),
            (
                "step()::$_3::operator()() const",
                "step::$_::operator()",
                true,
            ),
            (
                "void each<step()::{lambda()#2}>(step()::{lambda()#2})",
                "each",
                true,
            ),
            ("inner.0", "inner.", true),
            ("crc32_2(char const*, int)", "crc32_2", false),
        ] {
            assert_eq!((&*family(name), is_numbered(name)), (expected, has_number));
        }
    }
}
