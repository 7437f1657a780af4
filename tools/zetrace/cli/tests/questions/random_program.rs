//! Makes up a correct program for `script.c`, and knows from its making which command must end before which.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

const ISSUERS: [usize; 2] = [1, 2];
const WAITERS: [usize; 3] = [3, 4, 5];

/// Commands, by their numbers.
pub type Commands = BTreeSet<usize>;

pub struct Command {
    pub is_kernel: bool,
    queue: usize,
    /// Itself, and all that must end before it.
    follows: Commands,
}

struct Queue {
    /// `None` for one that executes lists.
    is_in_order: Option<bool>,
    /// What each later command follows.
    barrier: Commands,
    /// All of its commands, and what those follow.
    all: Commands,
    /// The lines of each submission, with its last command.
    submissions: Vec<(Vec<String>, usize)>,
}

pub struct Wait {
    /// What has ended when it returns, and what may have held it.
    pub covers: Commands,
    pub may_cover: Commands,
}

pub struct Program {
    pub commands: Vec<Command>,
    pub waits: Vec<Wait>,
    queues: Vec<Queue>,
    freed: Commands,
    set_up: String,
    threads: String,
    random: Rng,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let (commands, waits, queues, freed, set_up, threads) = Default::default();
        let mut program =
            Self { commands, waits, queues, freed, set_up, threads, random: Rng::with_seed(seed) };
        for queue in 0..program.random.usize(2..6) {
            let is_in_order = [None, Some(true), Some(false)][program.random.usize(..3)];
            match is_in_order {
                Some(is_in_order) => {
                    writeln!(program.set_up, "0 immediate {queue} {}", u8::from(is_in_order))
                }
                None => writeln!(program.set_up, "0 queue {queue}"),
            }
            .unwrap();
            let (barrier, all, submissions) = Default::default();
            program.queues.push(Queue { is_in_order, barrier, all, submissions });
        }
        for list in 10..program.random.usize(18..35) {
            let queue = program.random.usize(..program.queues.len());
            program.add_submission(queue, list);
        }
        program.issue();
        for _ in 0..program.random.usize(3..9) {
            program.add_wait();
        }
        program
    }

    /// `list` is a free number for a list.
    fn add_submission(&mut self, queue: usize, list: usize) {
        let mut lines = Vec::new();
        if let Some(is_in_order) = self.queues[queue].is_in_order {
            lines.push(self.add_command(queue, queue, is_in_order));
        } else {
            let is_in_order = self.random.bool();
            writeln!(self.set_up, "0 list {list} {}", u8::from(is_in_order)).unwrap();
            self.queues[queue].barrier = self.queues[queue].all.clone();
            lines.extend((0..self.random.usize(1..4)).map(|_| self.add_command(queue, list, is_in_order)));
            lines.push(format!("execute {queue} {list}"));
        }
        self.queues[queue].submissions.push((lines, self.commands.len() - 1));
    }

    fn add_command(&mut self, queue: usize, list: usize, is_in_order: bool) -> String {
        let (number, is_kernel) = (self.commands.len(), self.random.u8(..6) > 0);
        let Queue { barrier, all, .. } = &mut self.queues[queue];
        let mut follows = if is_in_order || !is_kernel { all.clone() } else { barrier.clone() };
        let mut line = format!(
            "{} {list} {number} {}",
            if is_kernel { "launch" } else { "barrier" },
            self.random.u32(5_000..150_000)
        );
        for _ in 0..if is_kernel && number > 0 { self.random.usize(..3) } else { 0 } {
            let earlier = self.random.usize(number.saturating_sub(8)..number);
            follows.extend(&self.commands[earlier].follows);
            write!(line, " {earlier}").unwrap();
        }
        follows.insert(number);
        all.extend(&follows);
        if !is_kernel {
            barrier.clone_from(all);
        }
        self.commands.push(Command { is_kernel, queue, follows });
        writeln!(self.set_up, "0 command {number}").unwrap();
        line
    }

    /// Each queue keeps its own order, but the queues take turns at random. So a wait often comes before its signal.
    fn issue(&mut self) {
        let mut turns = Vec::from_iter(
            self.queues.iter().enumerate().flat_map(|(place, it)| vec![place; it.submissions.len()]),
        );
        self.random.shuffle(&mut turns);
        let mut rests = Vec::from_iter(self.queues.iter().map(|queue| queue.submissions.iter()));
        for queue in turns {
            let (thread, (lines, last)) = (ISSUERS[queue % ISSUERS.len()], rests[queue].next().unwrap());
            for line in
                lines.iter().chain(&[format!("issued {last}"), format!("sleep {}", self.random.u32(..600))])
            {
                writeln!(self.threads, "{thread} {line}").unwrap();
            }
        }
    }

    /// The thread then frees some of the memory that the wait has made free.
    fn add_wait(&mut self) {
        let (thread, number) = (WAITERS[self.random.usize(..WAITERS.len())], self.waits.len());
        let command = self.random.usize(..self.commands.len());
        let Command { queue, follows, .. } = &self.commands[command];
        let Queue { is_in_order, all, submissions, .. } = &self.queues[*queue];
        let wait = if self.random.u8(..3) == 0 {
            let last = submissions.iter().map(|(_, last)| *last).find(|last| *last >= command).unwrap();
            let verb = if is_in_order.is_some() { "wait-list" } else { "wait-queue" };
            writeln!(self.threads, "{thread} after {last}\n{thread} {verb} {queue} {number}").unwrap();
            let own = self.commands[..=last].iter().filter(|it| it.queue == *queue);
            Wait { covers: own.flat_map(|it| &it.follows).copied().collect(), may_cover: all.clone() }
        } else {
            let verb = if self.random.u8(..4) == 0 { "poll" } else { "wait-event" };
            writeln!(self.threads, "{thread} {verb} {command} {number}").unwrap();
            Wait { covers: follows.clone(), may_cover: follows.clone() }
        };
        for &command in &wait.covers {
            if self.random.bool() && self.freed.insert(command) {
                writeln!(self.threads, "{thread} free {command}").unwrap();
            }
        }
        self.waits.push(wait);
    }

    pub fn script(&self) -> String {
        self.script_with("", &self.freed)
    }

    /// `misdeed` runs when the threads have ended.
    fn script_with(&self, misdeed: &str, freed: &Commands) -> String {
        let mut script = format!("{}{}0 join\n{misdeed}", self.set_up, self.threads);
        for (number, queue) in self.queues.iter().enumerate() {
            let verb = if queue.is_in_order.is_some() { "wait-list" } else { "wait-queue" };
            writeln!(script, "0 {verb} {number} 1000").unwrap();
        }
        for command in (0..self.commands.len()).filter(|command| !freed.contains(command)) {
            writeln!(script, "0 free {command}").unwrap();
        }
        script
    }

    /// A script that frees the memory of a kernel which no wait has covered, with that kernel. `None` if there is none.
    pub fn script_with_early_free(&mut self) -> Option<(String, usize)> {
        let is_exposed = |&it: &usize| {
            self.commands[it].is_kernel && self.waits.iter().all(|wait| !wait.may_cover.contains(&it))
        };
        let victim = self.random.choice(Vec::from_iter((0..self.commands.len()).filter(is_exposed)))?;
        Some((self.script_with(&format!("0 free {victim}\n"), &(&self.freed | &[victim].into())), victim))
    }

    /// A script that destroys a kernel while an event of the host's holds its run back, with that kernel.
    pub fn script_with_held_kernel(&self) -> (String, usize) {
        let (gate, victim) = (self.commands.len(), self.commands.len() + 1);
        let misdeed = format!(
            "0 command {gate}\n0 command {victim}\n0 immediate 9 0\n0 launch 9 {victim} 1 {gate}\n0 destroy-kernel {victim}\n\
             0 signal {gate}\n0 wait-list 9 1000\n0 free {gate}\n0 free {victim}\n"
        );
        (self.script_with(&misdeed, &self.freed), victim)
    }
}
