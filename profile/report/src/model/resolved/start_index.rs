//! Finds the function at an offset in a step or two, where a binary search takes over a dozen.

use alloc::vec::Vec;

use super::function::FunctionId;

/// A function's code. A search reads nothing else, and so seldom misses the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub start: u32,
    pub size: u32,
    pub id: FunctionId,
}

/// Divides a module into equal stretches, about as many as it has functions.
#[derive(Default)]
pub struct StartIndex {
    functions: Vec<Extent>,
    /// An offset shifted right by this is the number of its stretch.
    shift: u32,
    /// By stretch: how many functions start before it.
    before: Vec<u32>,
}

impl StartIndex {
    /// `functions` are in order of their starts.
    pub fn new(functions: Vec<Extent>) -> Self {
        let last = functions.last().map_or(0, |it| it.start);
        let width = last / (functions.len() as u32).max(1);
        let shift = width.checked_ilog2().map_or(0, |log| log + 1).min(31);
        let mut before = Vec::new();
        for (count, function) in (0..).zip(&functions) {
            let stretches = (function.start.min(last) >> shift) as usize + 1;
            before.resize(stretches.max(before.len()), count);
        }
        Self {
            functions,
            shift,
            before,
        }
    }

    /// The function that holds `offset`.
    pub fn find(&self, offset: u32) -> Option<Extent> {
        let (functions, stretch) = (&self.functions, (offset >> self.shift) as usize);
        let before = |at: Option<&u32>| at.map_or(functions.len(), |&count| count as usize);
        let first = before(self.before.get(stretch));
        let end = before(self.before.get(stretch.saturating_add(1)));
        let after = first + functions[first..end].partition_point(|it| it.start <= offset);
        (functions[..after].last().copied()).filter(|it| offset.wrapping_sub(it.start) < it.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_plain_search() {
        let far = [0, 4, 8, 12, 400, 404, 9000, u32::MAX - 3];
        for starts in [&[][..], &[0], &[64], &[u32::MAX], &far[..7], &far] {
            let function = |&start: &u32| Extent {
                start,
                size: 4,
                id: FunctionId(start),
            };
            let functions = Vec::from_iter(starts.iter().map(function));
            let index = StartIndex::new(functions.clone());
            for offset in (0..10_000).chain(u32::MAX - 8..=u32::MAX) {
                let holds = |it: &&Extent| offset.checked_sub(it.start).is_some_and(|it| it < 4);
                assert_eq!(index.find(offset).as_ref(), functions.iter().find(holds));
            }
        }
    }
}
