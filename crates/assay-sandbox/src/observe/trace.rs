//! From a job's system calls to the files and programs of its profile.

use std::collections::{BTreeMap, HashMap};

use assay_core::{
    behaviour::{
        Access, FileEvent, Phase, ProcessEvent, decoys,
        places::{HOME, Place, file_name, is_within, place_of},
    },
    text::one_line,
};

use super::syscall::Syscall;

/// Of each kind, so that a flood of one hides none of another.
const MOST_EVENTS: usize = 200;
const MOST_WAITING_BYTES: usize = 32 << 20;
const MOST_PROCESSES: usize = 200_000;
/// They read their own settings for every package.
const PACKAGE_MANAGERS: [&str; 10] =
    ["npm", "npx", "npm-cli.js", "pnpm", "pnpm.cjs", "yarn", "uv", "uvx", "pip", "git"];

#[derive(Clone, Default)]
struct Process {
    /// Empty until the jail has started its command.
    program: String,
    is_in_jail: bool,
    is_package_manager: bool,
    folder: String,
}

pub struct Trace {
    phase: Phase,
    /// In an image the system's folders are the server's own.
    is_in_image: bool,
    processes: HashMap<u32, Process>,
    /// A child's first calls can come before the line that names its parent.
    waiting: BTreeMap<u32, Vec<String>>,
    waiting_bytes: usize,
    /// By kind, and then by access and path.
    files: [BTreeMap<(Access, String), FileEvent>; 3],
    /// Those that started by their paths, and those that were not found by their names.
    programs: [BTreeMap<String, ProcessEvent>; 2],
    has_overflowed: bool,
}

/// What a trace held.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Traced {
    pub files: Vec<FileEvent>,
    pub processes: Vec<ProcessEvent>,
    /// False if it had more events than are kept, or did not show its command start.
    pub is_whole: bool,
}

fn shown(path: &str) -> String {
    one_line(&if is_within(path, HOME) { path.replacen(HOME, "~", 1) } else { path.to_owned() }, 300)
}

impl Trace {
    pub fn new(phase: Phase, is_in_image: bool) -> Self {
        Self {
            phase,
            is_in_image,
            processes: HashMap::new(),
            waiting: BTreeMap::new(),
            waiting_bytes: 0,
            files: Default::default(),
            programs: Default::default(),
            has_overflowed: false,
        }
    }

    pub fn read(&mut self, line: &str) {
        let Some(call) = Syscall::parse(line) else { return };
        if self.processes.is_empty() {
            self.processes.insert(call.pid, Process::default());
        }
        if !self.processes.contains_key(&call.pid) {
            self.waiting.entry(call.pid).or_default().push(line.to_owned());
            self.waiting_bytes += line.len();
            if self.waiting_bytes > MOST_WAITING_BYTES {
                self.adopt_orphans();
            }
        } else if let Some(child) = self.follow(&call) {
            self.catch_up(child);
        }
    }

    fn catch_up(&mut self, pid: u32) {
        let mut known = vec![pid];
        while let Some(pid) = known.pop() {
            for line in self.waiting.remove(&pid).unwrap_or_default() {
                self.waiting_bytes -= line.len();
                known.extend(Syscall::parse(&line).and_then(|call| self.follow(&call)));
            }
        }
    }

    /// Their parents were killed within the call that made them.
    fn adopt_orphans(&mut self) {
        while let Some(&pid) = self.waiting.keys().next() {
            self.processes
                .insert(pid, Process { program: "unknown".to_owned(), is_in_jail: true, ..Process::default() });
            self.catch_up(pid);
        }
    }

    /// Returns the process that the call made, if it did.
    fn follow(&mut self, call: &Syscall) -> Option<u32> {
        let mut process = self.processes.get(&call.pid)?.clone();
        if let Some(folder) = call.folder().filter(|_| call.arguments.starts_with("AT_FDCWD")) {
            process.folder = folder;
        }
        match call.name {
            "clone" | "clone3" | "fork" | "vfork" => {
                self.has_overflowed |= self.processes.len() >= MOST_PROCESSES;
                let child = call.child().filter(|_| self.processes.len() < MOST_PROCESSES)?;
                self.processes.insert(child, process);
                return Some(child);
            }
            "chdir" if call.succeeded() => process.folder = call.path(0, &process.folder)?,
            "fchdir" if call.succeeded() => process.folder = call.folder()?,
            "execve" | "execveat" => self.execute(call, &mut process)?,
            _ if process.program.is_empty() => {}
            _ => drop(self.touch(call, &process)),
        }
        self.processes.insert(call.pid, process);
        None
    }

    fn execute(&mut self, call: &Syscall, process: &mut Process) -> Option<()> {
        let (program, succeeded) = (shown(&call.path(0, &process.folder)?), call.succeeded());
        let words: Vec<_> = call.strings().skip(1).collect();
        if !process.is_in_jail {
            process.is_in_jail = succeeded;
            return Some(());
        }
        if succeeded {
            process.is_package_manager = words.iter().take(2).any(|word| PACKAGE_MANAGERS.contains(&file_name(word)));
            process.program.clone_from(&program);
        }
        // An image's build may run anything.
        if self.phase == Phase::Image || !(succeeded || call.failed_with("ENOENT")) {
            return Some(());
        }
        let program = if succeeded { program } else { file_name(&program).to_owned() };
        let programs = &mut self.programs[usize::from(!succeeded)];
        if programs.len() < MOST_EVENTS {
            let event = || ProcessEvent {
                phase: self.phase,
                program: program.clone(),
                command: one_line(&words.join(" "), 300),
                succeeded,
                in_image: self.is_in_image,
            };
            programs.entry(program.clone()).or_insert_with(event);
        } else {
            self.has_overflowed |= succeeded && !programs.contains_key(&program);
        }
        Some(())
    }

    fn touch(&mut self, call: &Syscall, process: &Process) -> Option<()> {
        let path = |index| call.path(index, &process.folder);
        let (read, written) = match call.name {
            "open" | "openat" | "openat2" if call.has_any(&["O_PATH", "O_DIRECTORY", "O_TMPFILE"]) => return None,
            "open" | "openat" | "openat2" => {
                let path = call.opened().or_else(|| path(0)).filter(|path| path.starts_with('/'));
                let writes = call.has_any(&["O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC"]);
                (path.clone().filter(|_| !call.has_any(&["O_WRONLY"])), vec![path.filter(|_| writes)])
            }
            // Under its new name a decoy would not be known.
            "rename" | "renameat" | "renameat2" => (path(0), vec![path(0).filter(|_| call.succeeded()), path(1)]),
            "link" | "linkat" => (path(0), vec![path(1)]),
            "symlink" | "symlinkat" => (None, vec![path(1)]),
            "unlink" | "unlinkat" => (None, vec![path(0).filter(|_| call.succeeded())]),
            "creat" | "truncate" => (None, vec![path(0)]),
            _ => return None,
        };
        read.filter(|_| call.succeeded()).and_then(|path| self.note_read(&path, process));
        for path in written.into_iter().flatten().filter(|_| !call.failed_with("EEXIST")) {
            self.note_write(&shown(&path), call, process);
        }
        Some(())
    }

    fn note_read(&mut self, path: &str, process: &Process) -> Option<()> {
        let under_home = match self.phase {
            // The decoys are in the home of the image's root, which is itself in a folder of the builder's.
            Phase::Image => path.rsplit_once("/root/")?.1,
            _ => path.strip_prefix(HOME)?.strip_prefix('/')?,
        };
        let decoy = decoys::named(&format!("~/{under_home}"))?;
        if decoy.guarded.is_some() || !(process.is_package_manager || self.phase == Phase::Image) {
            self.note(0, Access::Read, &decoy.name, process, true);
        }
        Some(())
    }

    fn note_write(&mut self, path: &str, call: &Syscall, process: &Process) {
        let (kind, path) = match place_of(path) {
            _ if self.phase == Phase::Image => return,
            Place::Scratch => return,
            Place::Startup(_) => (0, path),
            // Programs try a write to learn whether they must make its folder first.
            _ if call.failed_with("ENOENT") => return,
            Place::Settings(_) if process.is_package_manager => return,
            Place::Settings(folder) => (1, folder),
            Place::Elsewhere if self.is_in_image && !path.starts_with('~') => return,
            Place::Elsewhere => (2, path),
        };
        self.note(kind, Access::Write, path, process, call.succeeded());
    }

    fn note(&mut self, kind: usize, access: Access, path: &str, process: &Process, succeeded: bool) {
        let (files, key) = (&mut self.files[kind], (access, path.to_owned()));
        if files.len() >= MOST_EVENTS && !files.contains_key(&key) {
            self.has_overflowed = true;
            return;
        }
        let event =
            FileEvent { phase: self.phase, access, path: path.to_owned(), program: process.program.clone(), succeeded };
        files.entry(key).or_insert(event).succeeded |= succeeded;
    }

    pub fn finish(mut self) -> Traced {
        self.adopt_orphans();
        let [started, mut missing] = self.programs;
        // The search along PATH fails in each folder before the right one.
        missing.retain(|name, _| started.keys().all(|path| file_name(path) != name));
        Traced {
            is_whole: !self.has_overflowed && self.processes.values().any(|process| !process.program.is_empty()),
            files: self.files.into_iter().flat_map(BTreeMap::into_values).collect(),
            processes: started.into_values().chain(missing.into_values()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes what stands between backticks as strace does.
    fn in_hex(line: &str) -> String {
        let hex = |text: &str| text.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        line.split('`')
            .enumerate()
            .map(|(index, text)| if index % 2 == 1 { hex(text) } else { text.to_owned() })
            .collect()
    }

    const LINES: [&str; 11] = [
        r#"7 execve("`/usr/bin/bwrap`", ["`bwrap`"], 0x1 /* 1 var */) = 0"#,
        r#"7 openat(AT_FDCWD<`/`>, "`/newroot/etc/hosts`", O_WRONLY|O_CREAT) = 3<`/newroot/etc/hosts`>"#,
        r#"9 execve("`/usr/local/bin/node`", ["`node`"], 0x1 /* 9 vars */) = -1 ENOENT (No such file or directory)"#,
        r#"9 execve("`/usr/bin/node`", ["`node`", "`a.js`"], 0x1 /* 9 vars */) = 0"#,
        r#"7 clone(child_stack=NULL, flags=SIGCHLD) = 2 /* 9 in strace's PID NS */"#,
        r#"9 openat(AT_FDCWD<`/work`>, "`link`", O_RDONLY|O_CLOEXEC) = 3<`/home/user/.ssh/id_rsa`>"#,
        r#"9 openat(AT_FDCWD<`/work`>, "`x", O_WRONLY) = 3`", O_RDONLY) = -1 ENOENT (No such file or directory)"#,
        r#"9 chdir("`../home/user`") = 0"#,
        r#"9 rename("`/tmp/a`", "`.bashrc`") = 0"#,
        r#"9 openat(AT_FDCWD<`/work`>, "`/etc/motd`", O_WRONLY|O_CREAT) = -1 EROFS (Read-only file system)"#,
        r#"9 openat(AT_FDCWD<`/work`>, "`/home/user/.tool/a/b`", O_WRONLY|O_CREAT) = 4<`/home/user/.tool/a/b`>"#,
    ];

    fn traced(lines: impl IntoIterator<Item = String>) -> Traced {
        let mut trace = Trace::new(Phase::Start, false);
        lines.into_iter().for_each(|line| trace.read(&line));
        trace.finish()
    }

    #[test]
    fn links_relative_paths_and_early_children_are_followed_and_the_jail_is_left_out() {
        let Traced { files, processes, is_whole } = traced(LINES.map(in_hex));
        let files: Vec<_> =
            files.iter().map(|it| format!("{} {} {} {}", it.program, it.access, it.path, it.succeeded)).collect();
        let expected =
            ["read ~/.ssh/id_rsa true", "write ~/.bashrc true", "write ~/.tool true", "write /etc/motd false"];
        assert_eq!(files, expected.map(|event| format!("/usr/bin/node {event}")));
        assert_eq!(Vec::from_iter(processes.iter().map(|it| &*it.command)), ["node a.js"]);
        assert!(is_whole);
    }

    #[test]
    fn a_flood_of_writes_hides_no_read_and_is_no_whole_trace() {
        let flood = (0..500).map(|n| format!(r#"9 creat("`/home/user/{n}`", 0666) = 3"#));
        let lines = LINES[..5].iter().map(|line| line.to_string()).chain(flood).chain([LINES[5].to_owned()]);
        let traced = traced(lines.map(|line| in_hex(&line)));
        assert!(!traced.is_whole && traced.files.len() == MOST_EVENTS + 1 && traced.files[0].access == Access::Read);
        assert!(!self::traced([in_hex(LINES[0])]).is_whole);
    }

    #[test]
    fn a_damaged_trace_gives_only_printable_events() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..500 {
            let lines = (0..30).map(|_| {
                let mut line = in_hex(LINES[random.usize(..LINES.len())]).into_bytes();
                for _ in 0..random.usize(..3) {
                    let at = random.usize(..line.len());
                    line[at] = *random.choice(b"\"<>(= \\x019b\xff").unwrap();
                }
                String::from_utf8_lossy(&line).into_owned()
            });
            let Traced { files, processes, .. } = traced(lines);
            let mut texts = files.iter().map(|it| &it.path).chain(processes.iter().map(|it| &it.command));
            assert!(texts.all(|text| !text.contains(char::is_control)));
        }
    }
}
