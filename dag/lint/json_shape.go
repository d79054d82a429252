package lint

import "slices"

// A jsonShape is the structure that the readers of a JSON value require of it. The
// zero jsonShape accepts any value.
type jsonShape struct {
	members map[string]*jsonShape // set for an object
	item    *jsonShape            // set for an array; it takes precedence over members
}

// ensureMember returns the shape at path, and adds the members that are missing.
func (s *jsonShape) ensureMember(path ...string) *jsonShape {
	for _, name := range path {
		if s.members == nil {
			s.members = map[string]*jsonShape{}
		}
		if s.members[name] == nil {
			s.members[name] = new(jsonShape)
		}
		s = s.members[name]
	}
	return s
}

// ensureItem makes s an array, and returns the shape of its items.
func (s *jsonShape) ensureItem() *jsonShape {
	if s.item == nil {
		s.item = new(jsonShape)
	}
	return s.item
}

// buildValue returns a value that has the shape. An unconstrained value is a number,
// which is also valid as an If/else operand and when substituted into an array.
func (s *jsonShape) buildValue() any {
	switch {
	case s.item != nil:
		return []any{s.item.buildValue()}
	case s.members != nil:
		return s.buildObject()
	default:
		return 1
	}
}

func (s *jsonShape) buildObject() map[string]any {
	object := make(map[string]any, len(s.members))
	for name, member := range s.members {
		object[name] = member.buildValue()
	}
	return object
}

// isSatisfiedBy reports whether a decoded JSON value has the shape. An array must not
// be empty.
func (s *jsonShape) isSatisfiedBy(value any) bool {
	if s.item != nil {
		items, _ := value.([]any)
		return len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { return !s.item.isSatisfiedBy(item) })
	}
	object, _ := value.(map[string]any)
	for name, member := range s.members {
		if memberValue, ok := object[name]; !ok || !member.isSatisfiedBy(memberValue) {
			return false
		}
	}
	return true
}
