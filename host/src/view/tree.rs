//! The sampled stacks as one tree, below a root for each task and state.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use hieronymus_recording::{Frame, Sample, Stack, StackId, TaskId};
use hieronymus_report::{FunctionId, Inlining, Resolved, State};

/// A set whose members the page knows by their indices.
pub type Numbered<T> = indexmap::IndexSet<T, RandomState>;

/// The states in the order of the page's `STATES`.
const STATES: [State; 3] = [State::Running, State::Waiting, State::Ready];

/// A function, by its index, and the instruction at which it stands. An inlined call has the
/// instruction of the function that holds it. A frame in no module has none.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: usize,
    pub frame: Option<Frame>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Node {
    /// Counts from 1, and is 0 for a root.
    pub parent: u32,
    /// `3 * task + state` for a root, and a site for any other node.
    pub label: u32,
}

#[derive(Default)]
pub struct Tree {
    /// The busiest first, and the idle ones last.
    pub tasks: Numbered<TaskId>,
    pub functions: Numbered<FunctionId>,
    pub sites: Numbered<Site>,
    /// Depth first.
    pub nodes: Vec<Node>,
    /// Each sample's innermost node.
    pub leaves: Vec<u32>,
}

impl Tree {
    /// Takes time in proportion to the samples and the nodes, however deep the stacks are.
    pub fn new(resolved: &Resolved, samples: &[Sample]) -> Self {
        let mut tasks = Vec::from_iter(resolved.tasks().iter().map(|times| times.task));
        tasks.sort_by_key(|&task| resolved.is_idle(task));
        let mut builder = Builder {
            resolved,
            tree: Self {
                tasks: tasks.into_iter().collect(),
                ..Self::default()
            },
            nodes: Numbered::default(),
            known: HashMap::default(),
            path: Vec::new(),
        };
        let leaves = Vec::from_iter(samples.iter().map(|sample| builder.leaf(sample)));
        let (nodes, places) = depth_first(&builder.nodes);
        Self {
            nodes,
            leaves: Vec::from_iter(leaves.into_iter().map(|leaf| places[leaf as usize + 1] - 1)),
            ..builder.tree
        }
    }
}

struct Builder<'a> {
    resolved: &'a Resolved<'a>,
    tree: Tree,
    nodes: Numbered<Node>,
    /// By a root's label and a stack: the node that the stack ends at.
    known: HashMap<(u32, StackId), u32, RandomState>,
    /// Room for the functions of one frame.
    path: Vec<FunctionId>,
}

impl Builder<'_> {
    fn leaf(&mut self, sample: &Sample) -> u32 {
        let (resolved, state) = (self.resolved, State::of(sample.flags));
        let task = self.tree.tasks.insert_full(sample.task).0;
        let state = STATES.iter().take_while(|&&it| it != state).count();
        let label = (STATES.len() * task + state) as u32;
        let root = self.add(Node { parent: 0, label });
        // Idle time is in no function.
        if resolved.is_idle(sample.task) {
            return root;
        }
        let (mut node, mut unknown) = (root, Vec::new());
        for stack in resolved.profile.frames(sample.stack) {
            match self.known.get(&(label, stack.id)) {
                Some(&known) => {
                    node = known;
                    break;
                }
                None => unknown.push(stack),
            }
        }
        for stack in unknown.iter().rev() {
            node = self.enter(node, stack);
            self.known.insert((label, stack.id), node);
        }
        if node != root {
            return node;
        }
        // The stack is empty, or `--hide` has left none of it.
        let frame = resolved.profile.frames(sample.stack).next();
        let function = resolved.innermost(sample.stack);
        self.add_child(root + 1, function, frame.map(|stack| stack.frame))
    }

    /// The node of a stack, from the node of its callers.
    fn enter(&mut self, callers: u32, stack: &Stack) -> u32 {
        let Node { parent, label } = self.nodes[callers as usize];
        let site = (parent != 0).then(|| self.tree.sites[label as usize]);
        let caller = site.map(|site| self.tree.functions[site.function]);
        let mut path = std::mem::take(&mut self.path);
        path.clear();
        path.extend(caller);
        self.resolved.enter(stack, Inlining::Shown, &mut path);
        let mut node = match site {
            // The frame has turned its caller into that function's inside.
            Some(site) if Some(path[0]) != caller => self.add_child(parent, path[0], site.frame),
            _ => callers,
        };
        for &function in &path[usize::from(caller.is_some())..] {
            node = self.add_child(node + 1, function, Some(stack.frame));
        }
        self.path = path;
        node
    }

    fn add_child(&mut self, parent: u32, function: FunctionId, frame: Option<Frame>) -> u32 {
        let site = Site {
            function: self.tree.functions.insert_full(function).0,
            frame: frame.filter(|frame| frame.no_module().is_none()),
        };
        let label = self.tree.sites.insert_full(site).0 as u32;
        self.add(Node { parent, label })
    }

    fn add(&mut self, node: Node) -> u32 {
        self.nodes.insert_full(node).0 as u32
    }
}

/// The nodes depth first, and the new place of each. Here nodes count from 1, as parents do.
///
/// In this order the page follows the path to each node in one pass, and neighbours in the tree are
/// neighbours in memory, which makes its passes much faster.
fn depth_first(nodes: &Numbered<Node>) -> (Vec<Node>, Vec<u32>) {
    let mut sizes = vec![1; nodes.len() + 1];
    for (at, node) in nodes.iter().enumerate().rev() {
        sizes[node.parent as usize] += sizes[at + 1];
    }
    let (mut places, mut free) = (vec![0], vec![1]);
    let mut ordered = vec![Node::default(); nodes.len()];
    for (&Node { parent, label }, size) in nodes.iter().zip(&sizes[1..]) {
        let place: u32 = free[parent as usize];
        free[parent as usize] += size;
        let parent = places[parent as usize];
        ordered[place as usize - 1] = Node { parent, label };
        places.push(place);
        free.push(place + 1);
    }
    (ordered, places)
}
