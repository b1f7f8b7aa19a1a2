// Compiles every kernel of the dtype whose suffix is S and whose kind is TC_KIND. REAL is the
// suffix of its magnitude; TOTAL, SUM and KEY are as TC_DEFINE_ELEMENT has them. An 8-bit float
// has only casts, and needs none of the four.

#define PASTE3_(a, b, c) a##b##c
#define PASTE3(a, b, c) PASTE3_(a, b, c)
#define DEFINE_ELEMENT(...) TC_DEFINE_ELEMENT(__VA_ARGS__)

namespace tc::S {

using T = TC_PASTE(tc_, S);
#ifdef REAL
using Real = TC_PASTE(tc_, REAL);
DEFINE_ELEMENT(Element, S, TOTAL, SUM, KEY);
DEFINE_ELEMENT(Wide, TOTAL, TOTAL, TOTAL, TOTAL);
#endif

#define DEFINE_FUNCTOR(name, function)                                                             \
    struct name {                                                                                  \
        template <class... Args>                                                                   \
        TC_FN auto apply(Args... args) {                                                           \
            return function(args...);                                                              \
        }                                                                                          \
    };

#define TC_OP(name, arity, dtypes, rule, exact, doc)                                               \
    TC_IF_##dtypes(DEFINE_FUNCTOR(op_##name, TC_PASTE(tc_##name##_, S)))
#include "ops/ops.def"
#undef TC_OP

#define TC_DTYPE(id, suffix, kind, name)                                                           \
    DEFINE_FUNCTOR(from_##suffix, PASTE3(tc_, S, _from_##suffix))
#include "ops/dtypes.def"
#undef TC_DTYPE

template <class Body>
static tc_map_kernel map_entry() {
    return {(const void *)map_kernel<Body>, Body::lanes, Body::packs};
}

template <class Op, int Arity, tc_rule Rule, class Out>
static tc_map_kernel operator_entry() {
    using First = std::conditional_t<Rule == TC_RULE_SELECT, tc_b8, T>;
    return map_entry<Operator<Op, Arity, Out, First, T>>();
}

template <class R>
static tc_reduce_kernels reduce_entry() {
    return {{(const void *)rows_kernel<R, false>, (const void *)rows_kernel<R, true>},
            {(const void *)columns_kernel<R, false>, (const void *)columns_kernel<R, true>},
            (const void *)finish_kernel<R>,
            sizeof(typename R::State)};
}

extern "C" void TC_PASTE(tc_list_kernels_, S)(tc_kernel_set *set) {
#define TC_OP(name, arity, dtypes, rule, exact, doc)                                               \
    TC_IF_##dtypes(set->apply[TC_OP_##name] =                                                      \
                       operator_entry<op_##name, arity, TC_RULE_##rule,                            \
                                      TC_BY_RULE_##rule(T, Real, tc_b8)>();)
#include "ops/ops.def"
#undef TC_OP

#define TC_DTYPE(id, suffix, kind, name)                                                           \
    set->cast_from[TC_##id] = map_entry<Operator<from_##suffix, 1, T, tc_##suffix, tc_##suffix>>();
#include "ops/dtypes.def"
#undef TC_DTYPE

#ifdef REAL
    set->reduce[TC_REDUCE_SUM] = reduce_entry<reduce_sum<Element>>();
    set->reduce[TC_REDUCE_MEAN] = reduce_entry<reduce_mean<Element>>();
    set->reduce[TC_REDUCE_PROD] = reduce_entry<reduce_prod<Element>>();
    set->reduce[TC_REDUCE_MIN] = reduce_entry<reduce_min<Element>>();
    set->reduce[TC_REDUCE_MAX] = reduce_entry<reduce_max<Element>>();
    set->reduce[TC_REDUCE_ARGMIN] = reduce_entry<reduce_argmin<Element>>();
    set->reduce[TC_REDUCE_ARGMAX] = reduce_entry<reduce_argmax<Element>>();
#endif

    TC_IF_FLOAT(set->softmax[0] = (const void *)softmax_kernel<Element, Wide, 2>;)
    TC_IF_FLOAT(set->softmax[1] = (const void *)softmax_kernel<Element, Wide, 4>;)
    TC_IF_FLOAT(set->softmax[2] = (const void *)softmax_kernel<Element, Wide, 8>;)
}

} // namespace tc::S
