package dag

import (
	"errors"
	"fmt"

	"github.com/dagrun/dagrun/dag/internal/decimal"
	"github.com/dagrun/dagrun/dag/internal/rules"
)

// startControlTask starts an If/else or a For each, which has no attempts of its own,
// and returns the resolver for its settings.
func (m *Machine) startControlTask(task taskRef, record *taskRecord) (*resolver, error) {
	record.status = rules.Running
	record.start = m.now
	m.emitEvent(taskStarted, task)
	r, err := newResolver(task, task.countExecutions())
	if err != nil {
		return nil, err
	}
	return r, r.validateReferences()
}

// runCondition starts, evaluates and ends an If/else.
func (m *Machine) runCondition(task taskRef, record *taskRecord) {
	r, err := m.startControlTask(task, record)
	isTrue := false
	switch override, isOverridden := m.outcomeOverrides[task.getSettings()]; {
	case override == OutcomeFailed:
		err = errors.New("it was assumed to fail")
	case isOverridden:
		isTrue = override == OutcomeTrue
		err = nil
	case err == nil:
		isTrue, err = r.evaluateCondition()
	}
	switch {
	case err != nil:
		m.failTask(task, record, err)
	case isTrue:
		m.endTask(task, record, rules.SuccessTrue)
	default:
		m.endTask(task, record, rules.SuccessFalse)
	}
}

func (r *resolver) evaluateCondition() (bool, error) {
	for _, bound := range r.task.getReferences() {
		value, _ := r.resolveValue(&bound) // startControlTask has validated it
		if value.isArray() || value.isObject() || value.json == "null" {
			return false, fmt.Errorf("%s is %.60s, but an operand must be a number, a string or a boolean", bound.text, value.json)
		}
	}
	condition := r.task.getSettings().Condition
	return compareOperands(r.expandReferences(condition.Left), condition.Op, r.expandReferences(condition.Right))
}

// compareOperands compares strings for equality, and exact decimal numbers for order.
func compareOperands(left string, operator Operator, right string) (bool, error) {
	switch operator {
	case EqualTo:
		return left == right, nil
	case NotEqual:
		return left != right, nil
	}
	var numbers [2]decimal.Number
	for i, operand := range []string{left, right} {
		number, ok := decimal.Parse(operand)
		if !ok {
			return false, fmt.Errorf("%s compares numbers, and %.60q is not one", operator, operand)
		}
		numbers[i] = number
	}
	order := decimal.Compare(numbers[0], numbers[1])
	switch operator {
	case LessThan:
		return order < 0, nil
	case LessThanOrEqual:
		return order <= 0, nil
	case GreaterThan:
		return order > 0, nil
	default:
		return order >= 0, nil
	}
}
