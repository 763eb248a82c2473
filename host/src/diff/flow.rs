//! A maximum flow, by Dinic's method, from the nodes that have an excess to those that lack something.

/// The longest path of each round. There are no more rounds, which keeps the work linear.
const ROUNDS: [u32; 6] = [1, 2, 3, 12, 12, 12];

/// Edges come in twos: an even one, and its way back.
struct Edge {
    to: usize,
    spare: f64,
}

pub struct Network {
    edges: Vec<Edge>,
    /// By node: the edges that leave it, ways back included.
    leaving: Vec<Vec<usize>>,
    /// By node: what it has yet to give, or if negative to get.
    pub excess: Vec<f64>,
    /// Less than this is the rounding of sums.
    nothing: f64,
}

impl Network {
    pub fn new(excess: Vec<f64>, nothing: f64) -> Self {
        Self {
            edges: Vec::new(),
            leaving: vec![Vec::new(); excess.len()],
            excess,
            nothing,
        }
    }

    /// Gives the new edge's number.
    pub fn connect(&mut self, from: usize, to: usize, capacity: f64) -> usize {
        for (from, to, spare) in [(from, to, capacity), (to, from, 0.0)] {
            self.leaving[from].push(self.edges.len());
            self.edges.push(Edge { to, spare });
        }
        self.edges.len() - 2
    }

    /// Where an edge begins and ends.
    pub fn ends(&self, edge: usize) -> [usize; 2] {
        [edge ^ 1, edge].map(|edge| self.edges[edge].to)
    }

    pub fn flow(&self, edge: usize) -> f64 {
        self.edges[edge ^ 1].spare
    }

    pub fn spare(&self, edge: usize) -> f64 {
        self.edges[edge].spare
    }

    /// The edges that were connected to a node.
    pub fn entering(&self, node: usize) -> impl Iterator<Item = usize> {
        (self.leaving[node].iter().filter(|&edge| edge % 2 == 1)).map(|edge| edge ^ 1)
    }

    /// Sends as much as it can along a path.
    pub fn send(&mut self, path: [usize; 2]) {
        let (from, to) = (self.ends(path[0])[0], self.ends(path[1])[1]);
        let limits = [
            self.excess[from],
            -self.excess[to],
            self.spare(path[0]),
            self.spare(path[1]),
        ];
        let amount = limits.into_iter().fold(f64::MAX, f64::min).max(0.0);
        path.into_iter()
            .for_each(|edge| self.add_flow(edge, amount));
        self.excess[from] -= amount;
        self.excess[to] += amount;
    }

    fn add_flow(&mut self, edge: usize, amount: f64) {
        self.edges[edge].spare -= amount;
        self.edges[edge ^ 1].spare += amount;
    }

    /// Sends all that can be sent, by the shortest paths first. No node loses what it has got.
    pub fn fill(&mut self) {
        for length in ROUNDS {
            let sources =
                Vec::from_iter((0..self.excess.len()).filter(|&it| self.excess[it] > self.nothing));
            let levels = self.distances(sources.clone(), 0, length);
            let mut tried = vec![0; levels.len()];
            for source in sources {
                self.excess[source] -=
                    self.push(source, self.excess[source], length, &levels, &mut tried);
            }
        }
    }

    /// Sends up to `amount` from a node, over at most so many edges. `tried` counts each node's edges that
    /// lead nowhere.
    fn push(
        &mut self,
        node: usize,
        amount: f64,
        left: u32,
        levels: &[u32],
        tried: &mut [usize],
    ) -> f64 {
        let mut sent = amount.min(-self.excess[node]).max(0.0);
        self.excess[node] += sent;
        if left == 0 || amount - sent <= self.nothing {
            return sent;
        }
        while let Some(&edge) = self.leaving[node].get(tried[node]) {
            let Edge { to, spare } = self.edges[edge];
            if spare > self.nothing && levels[to] == levels[node] + 1 {
                let more = self.push(to, spare.min(amount - sent), left - 1, levels, tried);
                self.add_flow(edge, more);
                sent += more;
                if amount - sent <= self.nothing {
                    break;
                }
            }
            tried[node] += 1;
        }
        sent
    }

    /// By node: the fewest edges with room to spare that lead there from the `queue`, or with `backwards`
    /// at 1 from there to the queue; `u32::MAX` if `most` are too few.
    fn distances(&self, mut queue: Vec<usize>, backwards: usize, most: u32) -> Vec<u32> {
        let (mut levels, mut next) = (vec![u32::MAX; self.excess.len()], 0);
        queue.iter().for_each(|&node| levels[node] = 0);
        while let Some(&node) = queue.get(next).filter(|&&node| levels[node] < most) {
            next += 1;
            for &edge in &self.leaving[node] {
                let other = self.edges[edge].to;
                if levels[other] == u32::MAX && self.spare(edge ^ backwards) > self.nothing {
                    levels[other] = levels[node] + 1;
                    queue.push(other);
                }
            }
        }
        levels
    }

    /// The groups of nodes within which a lack could as well be another's.
    pub fn lacking_groups(&self) -> Vec<Vec<usize>> {
        let lacking =
            Vec::from_iter((0..self.excess.len()).filter(|&it| self.excess[it] < -self.nothing));
        let distances = self.distances(lacking.clone(), 1, u32::MAX);
        let mut is_open = Vec::from_iter(distances.into_iter().map(|it| it != u32::MAX));
        let mut groups = Vec::new();
        for first in lacking {
            let (mut group, mut next) = (Vec::from_iter(is_open[first].then_some(first)), 0);
            is_open[first] = false;
            while let Some(&node) = group.get(next) {
                next += 1;
                let others = self.leaving[node].iter().map(|&edge| self.edges[edge].to);
                group.extend(others.filter(|&other| std::mem::take(&mut is_open[other])));
            }
            groups.extend((!group.is_empty()).then_some(group));
        }
        groups
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_choice_is_undone_to_serve_another_node() {
        // 0 and 1 give, 2 is a way through, and 3 and 4 take. Only 0 reaches 4.
        let mut network = Network::new(vec![5.0, 5.0, 0.0, -5.0, -7.0], 1e-9);
        let path = [(0, 2), (2, 3)].map(|(from, to)| network.connect(from, to, 9.0));
        network.connect(1, 2, 9.0);
        network.connect(0, 4, 9.0);
        network.send(path);
        network.fill();
        assert_eq!(network.excess, [0.0, 0.0, 0.0, 0.0, -2.0]);
        assert_eq!(network.lacking_groups(), [[4, 0]]);
    }
}
