//! What an endpoint's name and version say of it.

use super::Listed;

/// The names that SDKs and their starter projects give a server, as letters and digits.
const TEMPLATE_NAMES: &str = "mcp server mcpserver mymcp myserver mymcpserver myapp example exampleserver examplemcpserver demo \
    demoserver test testserver fastmcp rmcp mcptypescriptserveronvercel authlesscalculator mcpstreamablehttp \
    mcpstreamablehttpdemo simplestreamablehttpserver statelessserver statelessstreamablehttpserver";
/// They match anything.
const COMMON_WORDS: &str = "mcp server remote api app www com org net dev github the";

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase)
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The numbers of a version such as `v1.2.3-beta`, without zeros at their end.
fn numbers(version: &str) -> Option<Vec<u64>> {
    let release = version.trim().trim_start_matches(['v', 'V']).split(['-', '+']).next()?;
    let mut numbers: Vec<u64> = release.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    numbers.truncate(numbers.iter().rposition(|number| *number > 0).map_or(0, |last| last + 1));
    Some(numbers)
}

pub fn goes_backwards(before: &str, after: &str) -> bool {
    numbers(before).zip(numbers(after)).is_some_and(|(before, after)| after < before)
}

impl Listed {
    /// Two thirds of maturity, in thirds.
    pub(super) fn version_marks(&self) -> f64 {
        let Some(version) = &self.version else { return 0.0 };
        if numbers(version).is_some() && self.went_back.is_none() { 2.0 } else { 1.0 }
    }

    pub(super) fn identification(&self, host: &str) -> f64 {
        let own: Vec<_> = self.name.iter().flat_map(|name| words(name)).collect();
        // FastMCP adds four random digits.
        let is_generated =
            matches!(&own[..], [first, digits] if first == "fastmcp" && u16::from_str_radix(digits, 16).is_ok());
        if own.is_empty() || is_generated || is_among(&own.concat(), TEMPLATE_NAMES) {
            return if own.is_empty() { 0.0 } else { 0.25 };
        }
        let telling: Vec<_> = own.into_iter().filter(|word| !is_among(word, COMMON_WORDS)).collect();
        let matches = self.servers.iter().map(String::as_str).chain([host]).any(|known| {
            let (known, whole): (Vec<_>, _) = (words(known).collect(), telling.concat());
            telling.iter().any(|word| word.len() > 2 && known.contains(word))
                || (whole.len() > 3 && known.concat().contains(&whole))
        });
        0.5 + 0.25 * f64::from(u8::from(self.has_title) + u8::from(matches))
    }
}
