//! A profile in words, for the terminal and the page.

use super::{Access, Behaviour, Contact, FileEvent, Naming, ProcessEvent, RecipeOrigin, places::file_name};

/// A title, each thing with what happened to it, and what to say if there is none.
pub type Section = (&'static str, Vec<(String, String)>, &'static str);

impl Behaviour {
    pub fn in_words(&self) -> [Section; 3] {
        let otherwise = |complete| if self.complete { complete } else { "None seen, in a run that was incomplete." };
        [
            (
                "Files",
                self.files.iter().map(describe_file).collect(),
                otherwise("It opened no decoy, and wrote only to its own folders."),
            ),
            ("Hosts", self.hosts.iter().map(describe_contact).collect(), otherwise("It contacted none.")),
            ("Processes", self.processes.iter().map(describe_process).collect(), otherwise("It started none.")),
        ]
    }
}

impl FileEvent {
    pub(crate) fn verb(&self) -> &'static str {
        match (self.access, self.succeeded) {
            (Access::Read, _) => "opened",
            (Access::Write, true) => "wrote to",
            (Access::Write, false) => "tried to write to",
        }
    }
}

fn describe_file(event: &FileEvent) -> (String, String) {
    (event.path.clone(), format!("{} {} it {}", file_name(&event.program), event.verb(), event.phase.moment()))
}

fn describe_contact(contact: &Contact) -> (String, String) {
    let what = match contact.requests.first() {
        Some(request) => request.clone(),
        None if contact.protocol == "dns" => "looked up".to_owned(),
        None => contact.protocol.to_uppercase(),
    };
    let mut parts = vec![format!("{what} {}", contact.phase.moment())];
    parts.extend(contact.carried.iter().map(|carried| format!("sent the decoy {}", carried.decoy)));
    parts.extend((!contact.body_seen).then(|| "body not seen".to_owned()));
    parts.push(
        match contact.named_by {
            Naming::Given => "an address that the sandbox gave it",
            Naming::Own => "its record or its code names it",
            Naming::Dependency => "a dependency names it",
            Naming::Unknown => "its files could not be searched for it",
            Naming::Nobody => "nothing names it",
        }
        .to_owned(),
    );
    (contact.address(), parts.join("; "))
}

fn describe_process(event: &ProcessEvent) -> (String, String) {
    let missing = if event.succeeded { "" } else { ", but there is no such program" };
    (crate::text::one_line(&event.command, 120), format!("{}{missing}", event.phase.moment()))
}

impl RecipeOrigin {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Package => "from its package",
            Self::Image => "its published image",
            Self::Dockerfile => "its own Dockerfile",
            Self::Inferred => "inferred from its files",
            Self::Repaired => "inferred, and then repaired by a model",
        }
    }
}
