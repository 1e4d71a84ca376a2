//! Splitting a script into pipelines and words. It never fails: what a shell would reject is read as far as it goes.

use std::{iter::Peekable, str::Chars};

use super::Word;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Posix,
    /// cmd and PowerShell, where a backslash is part of a path.
    Windows,
}

impl Dialect {
    pub(super) fn of_line(line: &str) -> Self {
        if line.contains(":\\") || line.contains(".\\") || line.contains("%\\") { Self::Windows } else { Self::Posix }
    }
}

#[derive(Debug, Default)]
pub(super) struct Command {
    pub(super) words: Vec<Word>,
    /// The scripts inside its `$(…)`, `<(…)`, `(…)` and backticks. Each also stays in its word.
    pub(super) substitutions: Vec<Word>,
    /// The file that `>` sends its output to.
    pub(super) output: Option<String>,
}

pub(super) type Pipeline = Vec<Command>;

pub(super) fn parse(script: &Word, dialect: Dialect) -> Vec<Pipeline> {
    let mut parser = Parser {
        script,
        dialect,
        chars: script.text.chars().peekable(),
        pipelines: Vec::new(),
        pipeline: Vec::new(),
        command: Command::default(),
        word: None,
        redirection: None,
    };
    while let Some(c) = parser.chars.next() {
        parser.read(c);
    }
    parser.end_pipeline();
    parser.pipelines
}

struct Parser<'a> {
    script: &'a Word,
    dialect: Dialect,
    chars: Peekable<Chars<'a>>,
    pipelines: Vec<Pipeline>,
    pipeline: Pipeline,
    command: Command,
    word: Option<String>,
    /// `<` or `>`, when the next word is its file.
    redirection: Option<char>,
}

impl Parser<'_> {
    fn read(&mut self, c: char) {
        let is_posix = self.dialect == Dialect::Posix;
        match c {
            '\\' if is_posix => self.escaped(),
            '^' | '`' if !is_posix => self.escaped(),
            '\'' => {
                let quoted: String = self.chars.by_ref().take_while(|c| *c != '\'').collect();
                self.word.get_or_insert_default().push_str(&quoted);
            }
            '"' => self.double_quoted(),
            '`' => self.substitution('`'),
            '(' => self.substitution(')'),
            '#' if self.word.is_none() => while self.chars.next_if(|c| *c != '\n').is_some() {},
            '<' if self.chars.peek() == Some(&'(') => self.push(c),
            // `<YOUR_KEY>` is a blank to fill in, and `pkg>=1` a version.
            '<' if self.chars.clone().take(80).take_while(|c| !c.is_whitespace()).any(|c| c == '>') => {
                let blank: String = self.chars.by_ref().take_while(|c| *c != '>').collect();
                self.word.get_or_insert_default().extend(["<", &blank, ">"]);
            }
            '<' | '>' if self.chars.peek() == Some(&'=') => self.push(c),
            '<' | '>' => self.redirect(c),
            '|' if self.chars.next_if_eq(&'|').is_some() => self.end_pipeline(),
            '|' => {
                self.chars.next_if_eq(&'&');
                self.end_command();
                while self.chars.next_if(|c| c.is_whitespace()).is_some() {}
            }
            // People leave the query of a URL unquoted in configs that no shell reads.
            '&' if self.is_in_query() => self.push(c),
            ';' | '&' | '\n' => self.end_pipeline(),
            c if c.is_whitespace() => self.end_word(),
            c => self.push(c),
        }
    }

    fn is_in_query(&mut self) -> bool {
        self.chars.peek().is_some_and(|next| next.is_alphanumeric())
            && self.word.as_ref().is_some_and(|word| word.len() < 4096 && word.contains('?'))
    }

    fn push(&mut self, c: char) {
        self.word.get_or_insert_default().push(c);
    }

    fn escaped(&mut self) {
        self.chars.next_if_eq(&'\r');
        if let Some(c) = self.chars.next().filter(|c| *c != '\n') {
            self.push(c);
        }
    }

    fn double_quoted(&mut self) {
        let is_posix = self.dialect == Dialect::Posix;
        self.word.get_or_insert_default();
        while let Some(c) = self.chars.next() {
            match c {
                '"' => break,
                '\\' if is_posix && self.chars.peek().is_some_and(|next| "\"\\$`\n".contains(*next)) => self.escaped(),
                '`' if is_posix => self.substitution('`'),
                '$' if self.chars.next_if_eq(&'(').is_some() => {
                    self.push('$');
                    self.substitution(')');
                }
                c => self.push(c),
            }
        }
    }

    fn substitution(&mut self, closing: char) {
        let (mut inner, mut depth) = (String::new(), 0usize);
        for c in self.chars.by_ref() {
            match c {
                c if c == closing && depth == 0 => break,
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            inner.push(c);
        }
        let opening = if closing == '`' { "$(" } else { "(" };
        self.word.get_or_insert_default().extend([opening, &inner, ")"]);
        self.command.substitutions.push(self.script.part(&inner));
    }

    fn redirect(&mut self, direction: char) {
        let descriptor = self.word.take_if(|word| word.len() == 1 && word.starts_with(|c: char| c.is_ascii_digit()));
        self.end_word();
        while self.chars.next_if(|c| matches!(c, '<' | '>' | '&')).is_some() {}
        self.redirection = Some(if descriptor.is_some_and(|number| number != "1") { '<' } else { direction });
    }

    fn end_word(&mut self) {
        let Some(text) = self.word.take() else { return };
        match self.redirection.take() {
            Some('>') => self.command.output = Some(text),
            Some(_) if !text.contains('(') => {}
            _ => self.command.words.push(Word::new(text, self.script.span.clone())),
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.redirection = None;
        let command = std::mem::take(&mut self.command);
        if !command.words.is_empty() {
            self.pipeline.push(command);
        }
    }

    fn end_pipeline(&mut self) {
        self.end_command();
        if !self.pipeline.is_empty() {
            self.pipelines.push(std::mem::take(&mut self.pipeline));
        }
    }
}
