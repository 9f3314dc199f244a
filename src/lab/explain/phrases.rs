//! The fixed text of the figure.

use rlsim_chart::phrase::Phrase;
use rlsim_chart::phrases;

phrases! {
    EXPLAIN_ONE = "{0}: {1} of {2} requests get through",
    EXPLAIN_CHAIN = "{0} of {1} requests get through",
    EXPLAIN_SAME = "The same {0} requests through {1} limiters",
    EXPLAIN_CLIENT = "The requests of {0}, one by one",
    EXPLAIN_LIMIT = "Limit {0}. Each mark is a request, and behind it is the limiter's state",
    EXPLAIN_MARKS = "Each mark is a request, and behind it is the limiter's state",
    MARK_PASSED = "passed",
    MARK_DELAYED = "delayed",
    MARK_REJECTED = "rejected",
    MARK_COUNT = "{0} {1}",
    MARK_OTHERS = "other requests",
    LIMIT_REACHED = "limit reached",
    WINDOW_EDGE = "window edge",
    BUCKET_EDGE = "sub-window edge",
    SLIDING_SPAN = "sliding window",
    LEVEL_TOKENS = "tokens",
    LEVEL_FILLED = "level",
    LEVEL_BACKLOG = "backlog",
    LEVEL_PERMITS = "permits",
    LEVEL_DEBT = "debt",
    LEVEL_USED = "count",
    LEVEL_CARRIED = "from previous window",
    LEVEL_IN_FLIGHT = "in flight",
    LEVEL_LIMIT = "limit",
    LEVEL_FULL = "full",
    ROW_KEY = "key {0}",
    ROW_INSTANCE = "replica {0}",
    ROW_STORED = "in the store",
    ROW_UNANSWERED = "store did not answer",
    ROW_SHADOW = "shadow",
}
