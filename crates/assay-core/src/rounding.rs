/// In integers, so that every platform gives the same figure. `None` for a divisor of zero.
pub(crate) fn divide_half_up(dividend: u64, divisor: u64) -> Option<u64> {
    (2 * dividend + divisor).checked_div(2 * divisor)
}
