// A user's types may have the names of the primitives that no Expr shows.
#include <tenon/tenon.hpp>
#include <tuple>

using namespace tenon;

struct After {};
struct Assign {};
struct Carry {};
struct Convert {};
struct Count {};
struct Cut {};
struct Final {};
struct Gather {};
struct Gradient {};
struct Guard {};
struct Input {};
struct Literal {};
struct Loop {};
struct Part {};
struct Scan {};
struct Select {};
struct Uniform {};
struct Variable {};
struct Weighted {};

using Unambiguous =
    std::tuple<After, Assign, Carry, Convert, Count, Cut, Final, Gather, Gradient, Guard, Input,
               Literal, Loop, Part, Scan, Select, Uniform, Variable, Weighted>;
