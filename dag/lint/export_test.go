package lint

// buildSharedModel returns a model that shares witnesses from the first search on, as
// the model of a very large job does later.
func (l *Linter) buildSharedModel() *model {
	m := l.buildModel()
	m.unsharedStepLimit = 0
	return m
}

// CollectSharedFindings is [Linter.Findings] with shared witnesses, and also returns the
// steps taken. It stops after maxStepCount steps, unless that is 0.
func (l *Linter) CollectSharedFindings(maxStepCount int64) (findings []Finding, stepCount int64) {
	m := l.buildSharedModel()
	if maxStepCount > 0 {
		m.circuit.MaxStepCount = maxStepCount
	}
	findings = l.collectFindings(m)
	return findings, m.circuit.StepCount
}

// EvaluateSharedQueries is [Linter.CanEach] with shared witnesses, and also returns the
// steps taken.
func (l *Linter) EvaluateSharedQueries(queries ...[]Fact) (answers []Answer, stepCount int64, err error) {
	m := l.buildSharedModel()
	answers, err = m.evaluateQueries(queries)
	return answers, m.circuit.StepCount, err
}

// CountNeedsSteps returns the steps that [Linter.Needs] takes.
func (l *Linter) CountNeedsSteps(key string) (int64, error) {
	m := l.buildModel()
	_, err := m.computeNeeds(key)
	return m.circuit.StepCount, err
}
